"""Write the gallery page and its pictures from the figures that ``simlab run --all`` has left."""

import csv
from pathlib import Path

import click
from PIL import Image

import simlab as sl

WIDTH, COLORS = 900, 128  # enough to read, and small enough to keep in the repository
FOLDER = click.Path(file_okay=False, path_type=Path)
INTRODUCTION = """\
# Gallery

Every experiment, in teaching order. The truth is a dashed black line, theory a solid line, and simulation a
marker with its 95% Monte Carlo interval. `make experiments` writes these figures at full size, and
`figures/index.html` with their lessons, tables and exercises. `make gallery` rewrites this page.
"""


@click.command()
@click.option("--figures", type=FOLDER, default="figures", show_default=True, help="The runs to show.")
@click.option("--out", type=FOLDER, default="docs", show_default=True, help="Where the page goes.")
def main(figures: Path, out: Path) -> None:
    """Write OUT/gallery.md, and a picture for each experiment in OUT/gallery."""
    experiments = sl.all_experiments()
    if missing := [each.name for each in experiments if not (figures / each.name / "claims.csv").is_file()]:
        raise click.ClickException(f"{figures} has no run of {', '.join(missing)}. Run `make experiments`.")
    (out / "gallery").mkdir(parents=True, exist_ok=True)
    for name in (each.name for each in experiments):
        shrink(figures / name / f"{name}.png").save(out / "gallery" / f"{name}.png", optimize=True)
    page = "\n".join([INTRODUCTION, *(entry(each, figures / each.name) for each in experiments)])
    (out / "gallery.md").write_text(page, encoding="utf-8")


def shrink(path: Path) -> Image.Image:
    """A figure at the gallery's width, with a palette."""
    with Image.open(path) as figure:
        size = WIDTH, round(figure.height * WIDTH / figure.width)
        small = figure.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    return small.quantize(COLORS, Image.Quantize.FASTOCTREE)


def entry(experiment: sl.Experiment, folder: Path) -> str:
    """One experiment's section. As above its figure, the finding is stated only if every claim holds."""
    with (folder / "claims.csv").open(encoding="utf-8-sig", newline="") as file:
        statuses = [claim["status"] for claim in csv.DictReader(file)]
    name, held = experiment.name, statuses.count("holds")
    headline = experiment.title if statuses and held == len(statuses) else experiment.question
    return (
        f"## {experiment.question}\n\n"
        f"![{headline}](gallery/{name}.png)\n\n"
        f"`simlab run {name}` · [source](../experiments/{name.replace('-', '_')}.py) · "
        f"claims that hold: {held} of {len(statuses)}\n"
    )


if __name__ == "__main__":
    main()
