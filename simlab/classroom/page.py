"""The classroom's page, as a marimo app: a cell runs again whenever a control that it names has moved."""

# marimo writes the cells' signatures, and gives them no types.
# mypy: allow-untyped-defs

import marimo

app = marimo.App(width="full", app_title="simlab classroom", css_file="classroom.css")

with app.setup:
    import marimo as mo

    from simlab.classroom import controls
    from simlab.classroom.demonstration import Demonstration, rehearse
    from simlab.classroom.screen import Screen, part, sidebar
    from simlab.classroom.server import ON_SHOW


@app.cell
def choose_demonstration():
    menu = controls.menu(ON_SHOW)
    sidebar("menu", menu=menu)
    return (menu,)


@app.cell
def open_demonstration(menu):
    experiment = ON_SHOW[menu.value]
    with mo.status.spinner("Preparing"):
        rehearse(experiment)
    screen = Screen(Demonstration(experiment))
    starting_values, move_to = mo.state({})
    reveal = mo.ui.button(lambda _: True, False, "success", label="Reveal")
    part("heading", experiment)
    return experiment, move_to, reveal, screen, starting_values


@app.cell
def sliders(experiment, starting_values):
    settings = controls.settings(experiment, starting_values())
    sidebar("settings", experiment, controls=settings)
    return (settings,)


@app.cell
def buttons(experiment, move_to, screen):
    presets = controls.presets(experiment, move_to)
    seed = mo.ui.button(lambda seed: seed + 1, 1, label="New sample")
    refit = mo.ui.button(lambda _: screen.demonstration.refit(), label="Fit the axes")
    downloads = screen.downloads()
    sidebar("buttons", presets=presets, seed=seed, refit=refit, downloads=downloads)
    return downloads, presets, refit, seed


@app.cell
def predict_or_explore(experiment, reveal):
    options = controls.options(experiment)
    if reveal.value:
        mo.output.replace(part("options", experiment, controls=options))
    else:
        mo.output.replace(part("prediction", experiment, reveal=reveal))
    return (options,)


@app.cell
def slide(options, refit, reveal, screen, seed, settings):
    _ = refit  # named, so that pressing it draws the slide again
    screen.show(settings.value, options.value, reveal.value, seed.value)
    return


@app.cell
def lesson(experiment, reveal):
    part("lesson", experiment) if reveal.value else None
    return
