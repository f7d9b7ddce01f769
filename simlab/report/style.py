"""One look for every figure.

The truth is a dashed black line, theory a solid line, and simulation a marker with a band for its Monte Carlo
error. Series differ in marker as well as colour, so a figure also reads in greyscale.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

STYLE = mpl.rc_params_from_file(Path(__file__).with_name("simlab.mplstyle"), use_default_template=False)
COLORS: tuple[str, ...] = tuple(STYLE["axes.prop_cycle"].by_key()["color"])
MARKERS = "os^DvPX*"
TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.4}
BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}


@contextmanager
def styled() -> Iterator[None]:
    """Use simlab's style for what is drawn and saved inside the block, and leave the user's own alone."""
    with mpl.rc_context(STYLE):
        yield


def new_figure(width: float = 11.0, height: float = 4.6) -> Figure:
    """An empty figure, in inches, that needs no display and that pyplot does not keep alive."""
    return Figure(figsize=(width, height), layout="constrained")


def pyplot_figure(width: float = 7.0, height: float = 4.6) -> Figure:
    """A new figure of pyplot's, so that it shows in a notebook and with `plt.show()`."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def color(index: int) -> str:
    """The colour of the series with this number."""
    return COLORS[index % len(COLORS)]


def marker(index: int) -> str:
    """The marker of the series with this number."""
    return MARKERS[index % len(MARKERS)]


def literal(label: object) -> str:
    r"""A user's label as matplotlib must be given it to show it unchanged.

    Dollar signs would start mathematics, and a leading underscore would hide the label from the legend.

    >>> print(literal("$5 to $10"))
    \$5 to \$10
    """
    text = str(label).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text
