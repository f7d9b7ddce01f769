"""What the tests of designs share."""

from scipy import stats

import simlab as sl


def follows(values, distribution):
    """Whether a Kolmogorov-Smirnov test at the 0.1% level accepts the distribution."""
    return stats.kstest(values, distribution.cdf).pvalue > 0.001


def weibull_gamma(shape, variance, beta=1.0):
    return sl.MPH(sl.Weibull(1, shape), {"x": beta}, sl.GammaFrailty(variance))
