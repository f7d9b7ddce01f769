from dataclasses import replace

import numpy as np
import pytest

import simlab as sl


def fit(estimates, errors, **fields):
    covariates = tuple(name for name in estimates if "." not in name)
    values = np.array(list(estimates.values()))
    return sl.Fit(
        "",
        tuple(estimates),
        values,
        np.diag(np.square(errors)),
        -100.0,
        50,
        40,
        covariates=covariates,
        **fields,
    )


WEIBULL = fit({"x": 0.51234, "baseline.shape": 1.23456}, [0.10123, 0.04567])
COX = fit({"x": -0.00001, "R&D_%": 1.2345e-12}, [0.2, 3.21e-13], details={"likelihood": "partial"})


def lines(table):
    return {line[0]: line[1:] for line in (each.split(",") for each in table.to_csv().splitlines())}


def test_covariates_come_first_with_digits_that_the_errors_support():
    rows = lines(sl.compare_fits({"Weibull": WEIBULL, "Cox": COX}))
    assert list(rows)[:4] == ["Parameter", "x", "R&D_%", "baseline.shape"]
    assert rows["Parameter"] == ["Weibull", "Weibull SE", "Cox", "Cox SE"]
    assert rows["x"] == ["0.512", "0.101", "0.000", "0.200"]
    tiny = [float(text) for text in rows["R&D_%"][2:]]
    assert tiny == pytest.approx([1.2345e-12, 3.21e-13], rel=1e-3, abs=0)  # as printed, to four digits
    assert rows["baseline.shape"] == ["1.2346", "0.0457", "", ""]
    assert rows["AIC"][0] == "204.00"


def test_likelihoods_that_cannot_be_compared_are_marked():
    assert "Comparable AIC" not in str(sl.compare_fits([WEIBULL, replace(WEIBULL, loglik=-90.0)]))
    table = sl.compare_fits([WEIBULL, COX, replace(WEIBULL, exits=39), replace(WEIBULL, loglik=-90.0)])
    assert lines(table)["Comparable AIC"][::2] == ["A", "B", "C", "A"]


def test_a_failed_fit_shows_no_estimates():
    rows = lines(sl.compare_fits([WEIBULL, replace(WEIBULL, reason="Why.")]))
    assert (rows["x"][2], rows["AIC"][2], rows["Converged"][::2]) == ("", "", ["yes", "NO"])


def test_labels_stay_text():
    table = sl.compare_fits({"<b>": COX})
    assert r"R\&D\_\%" in table.to_latex()
    assert "&lt;b&gt;" in table.to_html()


@pytest.mark.parametrize("fits", [{}, [1, 2], None])
def test_only_fits_are_taken(fits):
    with pytest.raises(sl.InputError, match="needs fits"):
        sl.compare_fits(fits)
