"""Finite differences, to check derivatives that were worked out by hand."""

import numpy as np


def slopes(function, point, step=1e-5):
    """Central differences, the last axis running over the coordinates of `point`."""
    moves = step * np.eye(len(point))
    return np.stack([(function(point + d) - function(point - d)) / (2 * step) for d in moves], axis=-1)


def check_derivatives(objective, point):
    _, score, hessian = objective(point)
    np.testing.assert_allclose(score, slopes(lambda p: objective(p)[0], point), rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(hessian, slopes(lambda p: objective(p)[1], point), rtol=1e-6, atol=1e-5)
