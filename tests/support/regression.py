"""Comparisons that the tests of the regression estimators share."""

import numpy as np


def in_reference_terms(fit):
    """Estimates and errors as the R results state them: the intercept as `const`, spreads by their logs."""
    renamed = {"intercept": "const", "sigma": "log_sigma", "frailty.variance": "log_alpha"}
    estimates, errors = {}, {}
    for name, value, error in zip(fit.names, fit.estimates, fit.standard_errors, strict=True):
        logged = name in fit.positive
        estimates[renamed.get(name, name)] = np.log(value) if logged else value
        errors[renamed.get(name, name)] = error / value if logged else error
    return estimates, errors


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


def slopes(function, point, step=1e-5):
    """Central differences, the last axis running over the coordinates of `point`."""
    moves = step * np.eye(len(point))
    return np.stack([(function(point + d) - function(point - d)) / (2 * step) for d in moves], axis=-1)


def check_derivatives(objective, point):
    _, score, hessian = objective(point)
    np.testing.assert_allclose(score, slopes(lambda p: objective(p)[0], point), rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(hessian, slopes(lambda p: objective(p)[1], point), rtol=1e-6, atol=1e-5)
