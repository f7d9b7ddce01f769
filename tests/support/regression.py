"""Comparisons that the tests of the regression estimators share."""

import numpy as np

from support.reference import in_reference_terms


def check_reference(case, fit, values):
    estimates, errors = in_reference_terms(fit)
    assert fit.converged
    assert estimates.keys() == values["coef"].keys()
    case.check(estimates, values["coef"])
    case.check(errors, values["se"])


def assert_same_fit(actual, expected, rtol=1e-6):
    assert actual.converged
    assert expected.converged
    scale = expected.standard_errors
    np.testing.assert_allclose(actual.estimates / scale, expected.estimates / scale, rtol=0, atol=rtol)
    np.testing.assert_allclose(actual.standard_errors, scale, rtol=10 * rtol)
    np.testing.assert_allclose(actual.loglik, expected.loglik, rtol=1e-9)
    np.testing.assert_allclose(actual.n, expected.n)
