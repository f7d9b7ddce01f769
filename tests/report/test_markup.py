from xml.etree.ElementTree import fromstring

import pytest

import simlab as sl
from simlab.report.markup import formulas, markdown, mathml


def test_mathematics_becomes_mathml():
    page = markdown(r"""
        The rate $\theta < 1$ gives

        $$\frac{a}{b}$$
        """)
    assert "<mi>θ</mi><mo>&lt;</mo>" in page
    assert "<mfrac>" in page
    assert "$" not in page


def test_a_narrow_screen_may_break_formulas_at_a_wide_space():
    assert formulas(r"a = 1 \qquad b = 2").count("<math") == 2


def test_text_inside_a_formula_stays_text():
    formula = fromstring(mathml(r"\text{<b>&}"))
    assert "".join(formula.itertext()) == "<b>&"


def test_html_and_pictures_in_a_lesson_are_not_rendered():
    page = markdown("<script>x</script> ![a](picture.png)")
    assert "<script" not in page
    assert "<img" not in page


def test_a_broken_formula_is_named():
    with pytest.raises(sl.InputError, match=r"x\^"):
        mathml("x^")
