"""A lecturer's own experiment, with labels that must stay text."""

OWN_EXPERIMENT = """
from scipy import stats

import simlab as sl


def design(beta, n):
    if beta < -0.9:
        raise sl.InputError("Beta is too low for this design.")
    return sl.Design(sl.MPH(sl.Weibull(), beta={"x": beta}), n, {"x": stats.norm()}, latent=True)


experiment = sl.Experiment(
    title="The secret finding",
    question="Is <b>this</b> worth $5 or $10?",
    settings={"beta": sl.Setting("<i>β</i>", 0.5, -1.0, 2.0), "n": sl.Setting("Size", 100, 20, 400)},
    presets={"*Big* <u>one</u>": {"beta": 2}},
    design=design,
    estimators={"=Cox $a$": sl.fit_cox, "Weibull": sl.fit_ph},
    focus="x",
    claims=[sl.claim("Cox is near the truth", "=Cox $a$", "x").unbiased(0.2)],
)
"""


def own_file(folder):
    path = folder / "my_own.py"
    path.write_text(OWN_EXPERIMENT, encoding="utf-8")
    return path
