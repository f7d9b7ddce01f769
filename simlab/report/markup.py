"""Lessons as HTML that needs no script and fetches nothing: Markdown, with mathematics as MathML."""

import html
import inspect
from functools import cache
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

from simlab.errors import InputError


def mathml(latex: str, display: bool = False) -> Markup:
    r"""A LaTeX formula as MathML.

    >>> "<mi>β</mi>" in mathml(r"e^{x\beta}")
    True
    """
    try:
        formula = convert_to_element(latex)
    except Exception as error:  # the converter's errors share no base class
        raise InputError(f"Cannot read the formula {latex!r}. Check its braces and commands.") from error
    for element in formula.iter():
        # The converter writes symbols as entities, and its own serialiser would make \text{<b>} a tag.
        element.text = element.text and html.unescape(element.text)
        for attribute in ("href", "style"):
            element.attrib.pop(attribute, None)
    formula.set("displaystyle", "true" if display else "false")
    return Markup(tostring(formula, encoding="unicode"))


def formulas(latex: str) -> Markup:
    r"""Displayed formulas, which a narrow screen may break at each ``\qquad``."""
    parts = [] if not latex.strip() else [latex] if r"\begin" in latex else latex.split(r"\qquad")
    return Markup('<span class="formulas">{}</span>').format(
        Markup().join(mathml(each, True) for each in parts)
    )


def markdown(text: str) -> Markup:
    """Markdown with $mathematics$. HTML in it stays text.

    >>> print(markdown("It costs $5, *not* $10 <b>").strip())
    <p>It costs $5, <em>not</em> $10 &lt;b&gt;</p>
    """
    return Markup(_parser().render(inspect.cleandoc(text)))


@cache
def _parser() -> MarkdownIt:
    def render(latex: str, options: dict[str, Any]) -> str:
        return formulas(latex) if options["display_mode"] else mathml(latex)

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    return parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        renderer=render,
    )
