"""Regression for counts (Cameron and Trivedi 2013):

    y | x, V ~ Poisson(V μ),  μ = exposure · exp(intercept + x'β).

With V = 1 the variance equals the mean. A gamma V of mean 1 and variance θ makes y negative binomial, with
variance μ + θμ² and likelihood μ^y / y! · E[V^y exp(-V μ)]: the expectation of a frailty model, with the
count in place of the exits. The Poisson estimate of β needs only the mean to be right, but its plain
standard errors need the variance too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, xlogy

from simlab.data.columns import Columns
from simlab.data.covariates import Formula
from simlab.data.observations import Observations
from simlab.errors import InputError, check_choice
from simlab.estimate.fit import VARIANCE, Fit, Test
from simlab.estimate.gram import gram
from simlab.estimate.inference.hypotheses import likelihood_ratio
from simlab.estimate.newton import ROUNDING, Derivatives, Optimum, maximize, total, unbounded
from simlab.estimate.regression.linear import Estimates, regression_data, reported
from simlab.estimate.sandwich import robust_note, sandwich
from simlab.estimate.scaling import Scaled, check_collinearity
from simlab.models.expectations import LEAST_VARIANCE, gamma_expectation

METHODS = {"poisson": "Poisson regression", "negbin": "Negative binomial regression"}


def fit_counts(
    frame: Columns,
    formula: Formula = None,
    *,
    outcome: str | None = None,
    distribution: str = "poisson",
    errors: str = "plain",
    exposure: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
) -> Fit:
    """Fit "y ~ x" with log E[y | x] = log exposure + intercept + x'β, as "poisson" or "negbin".

    `errors` are "plain", "quasi" (Poisson ones scaled by Pearson's dispersion) or "robust", as they always
    are with `cluster`. The negative binomial's θ, Stata's alpha, is called ``frailty.variance``.

    >>> fit = fit_counts({"y": [1, 3, 5, 7], "x": [0, 0, 1, 1]}, "y ~ x")
    >>> np.exp(fit.estimates).round(6)  # the ratio of the two means, and the first of them
    array([3., 2.])
    """
    check_choice("count distribution", distribution, METHODS)
    check_choice("kind of errors", errors, ("plain", "quasi", "robust"))
    if errors == "quasi" and (distribution == "negbin" or cluster is not None):
        raise InputError('Quasi-likelihood errors are for Poisson fits without clusters. Use "robust".')
    errors = errors if cluster is None else "robust"
    data = regression_data(frame, formula, outcome, cluster, exposure=exposure, weights=weights)
    counts = Counts.of(data, whole=errors == "plain")
    optimum = counts.fit_poisson()
    fitted = _negative_binomial if distribution == "negbin" else _poisson
    found, notes, details = fitted(counts, optimum, errors)
    if errors == "robust":
        notes += robust_note(data.values.get("cluster")) or ("Standard errors are robust.",)
    sample = float(counts.weights @ counts.y), float(counts.weights @ counts.y**2)
    return Fit(
        METHODS[distribution],
        *found[:4],
        n=float(counts.weights.sum()),
        reason=found.reason,
        scale="log mean",
        covariates=data.coding.names,
        positive=(VARIANCE,) if distribution == "negbin" else (),
        notes=(*data.notes, *notes),
        details=details | {"likelihood": "counts", "sample": sample, "robust": errors != "plain"},
        coding=data.coding,
    )


@dataclass(frozen=True)
class Counts:
    """The data, and the two log-likelihoods without their constant -log y!."""

    y: np.ndarray
    scaled: Scaled
    offset: np.ndarray  # log exposure
    weights: np.ndarray
    names: tuple[str, ...]
    cluster: np.ndarray | None

    @classmethod
    def of(cls, data: Observations, whole: bool) -> "Counts":
        """Check the data. The counts need not be `whole` numbers where only their mean is modelled."""
        y, values = data.values["outcome"], data.values
        data.reject(y < 0, "The count is negative")
        if whole:
            data.reject(
                y != np.rint(y), "The count is not a whole number", 'Other outcomes need errors="robust".'
            )
        if not y.any():
            raise InputError("Every count is zero, so there is nothing to estimate.")
        offset = np.zeros(len(y))
        if "exposure" in values:
            data.reject(values["exposure"] <= 0, "The exposure is not above zero", "Leave such rows out.")
            offset = np.log(values["exposure"])
        return cls(y, Scaled.of(data.x), offset, values["weights"], data.coding.names, values.get("cluster"))

    @property
    def size(self) -> int:
        """The number of coefficients, with the intercept."""
        return 1 + len(self.names)

    def mean(self, gamma: np.ndarray) -> np.ndarray:
        """μ for coefficients on the standardised covariates."""
        return np.exp(np.concatenate([gamma.dot(z) for _, z in self.scaled.blocks()]) + self.offset)

    def poisson(self, gamma: np.ndarray) -> Derivatives:
        """Σ y log μ - μ, with its score and Hessian."""
        return total(self._poisson(gamma, rows, z) for rows, z in self.scaled.blocks())

    def negative_binomial(self, parameters: np.ndarray) -> Derivatives:
        """Σ y log μ + log E[V^y exp(-V μ)], in the coefficients and log θ."""
        return total(self._negative_binomial(parameters, rows, z) for rows, z in self.scaled.blocks())

    def _poisson(self, gamma: np.ndarray, rows: slice, z: np.ndarray) -> Derivatives:
        index, w = gamma.dot(z) + self.offset[rows], self.weights[rows]
        observed, expected = w * self.y[rows], w * np.exp(index)
        return observed.dot(index) - expected.sum(), z.dot(observed - expected), -gram(z, expected, z, True)

    def _negative_binomial(self, parameters: np.ndarray, rows: slice, z: np.ndarray) -> Derivatives:
        index, theta = parameters[:-1] @ z + self.offset[rows], float(np.exp(parameters[-1]))
        y, mu, w = self.y[rows], np.exp(index), self.weights[rows]
        value, by_mu, by_theta, by_mu_mu, by_both, by_theta_theta = gamma_expectation(y, mu, theta)
        expected = w * mu
        score = np.append(z @ (w * y + expected * by_mu), theta * (w @ by_theta))
        hessian = np.empty((len(score), len(score)))
        hessian[:-1, :-1] = gram(z, expected * (by_mu + mu * by_mu_mu), z, True)
        hessian[-1, :-1] = hessian[:-1, -1] = theta * (z @ (expected * by_both))
        hessian[-1, -1] = score[-1] + theta**2 * (w @ by_theta_theta)
        return w @ (y * index + value), score, hessian

    def fit_poisson(self) -> Optimum:
        """Climb from the fit without covariates."""
        start = np.zeros(self.size)
        start[0] = np.log(self.weights @ self.y / (self.weights @ np.exp(self.offset)))
        optimum = maximize(self.poisson, start)
        if not optimum.converged:
            check_collinearity(self.scaled.z(), self.names)
        return optimum

    def report(self, optimum: Optimum, values: np.ndarray, covariance: np.ndarray, *others: str) -> Estimates:
        """The estimates on the covariates' own scale, with the whole log-likelihood."""
        whole = optimum._replace(loglik=optimum.loglik - self.weights @ gammaln(self.y + 1))
        return reported(whole, values, covariance, self.scaled.to_original, self.names, *others)


Result = tuple[Estimates, tuple[str, ...], dict[str, object]]


@np.errstate(all="ignore")  # where a covariate separates the zeros, their μ may be 0
def _poisson(counts: Counts, optimum: Optimum, errors: str) -> Result:
    y, mu, weights, covariance = counts.y, counts.mean(optimum.theta), counts.weights, optimum.covariance
    spare = weights.sum() - counts.size
    if spare <= 0 and errors != "plain":
        raise InputError(f"{errors.capitalize()} errors need more observations than coefficients.")
    dispersion = float(weights @ np.where(y > 0, (y - mu) ** 2 / mu, mu) / spare) if spare > 0 else np.nan
    deviance = 2 * float(weights @ (xlogy(y, np.where(y > 0, y / mu, 1.0)) - y + mu))
    note = f"Deviance {deviance:.4f}. Pearson dispersion {dispersion:.4g}; "
    if errors == "quasi":
        covariance, note = dispersion * covariance, note + "standard errors are scaled by its square root."
    else:
        note += "a Poisson variance makes it 1."
    if errors == "robust":
        covariance = sandwich(covariance, counts.scaled.z() * (y - mu), counts.cluster, weights)
    details: dict[str, object] = {"dispersion": dispersion, "deviance": deviance}
    return counts.report(optimum, optimum.theta, covariance), (note,), details


@np.errstate(all="ignore")
def _negative_binomial(counts: Counts, poisson: Optimum, errors: str) -> Result:
    y, mu, weights = counts.y, counts.mean(poisson.theta), counts.weights
    # What matters is θμ, the excess variance over the mean, so large counts can tell a smaller θ from 0.
    size = max(1.0, float(np.average(y, weights=weights)))
    bounds = unbounded(counts.size + 1)
    bounds[0, -1] = np.log(LEAST_VARIANCE / size)
    # The search starts inside even if the slope at θ = 0 is negative: there may be a higher maximum there.
    moments = weights @ ((y - mu) ** 2 - y) / (weights @ mu**2)
    optimum = maximize(counts.negative_binomial, np.append(poisson.theta, np.log(max(moments, 0.5))), bounds)
    gain = optimum.loglik - poisson.loglik
    inside = optimum.theta[-1] > bounds[0, -1] and gain > ROUNDING * (1 + abs(poisson.loglik))

    if inside:
        gamma, theta = optimum.theta[:-1], float(np.exp(optimum.theta[-1]))
        stretch = np.append(np.ones(len(gamma)), theta)
        covariance, mu = optimum.covariance * np.outer(stretch, stretch), counts.mean(gamma)
    else:
        optimum, gamma, theta, gain = poisson, poisson.theta, 0.0, 0.0
        covariance = np.pad(poisson.covariance, (0, 1))
        covariance[-1, -1] = 2 / (weights @ mu**2)  # from the expected information at θ = 0
    if errors == "robust":
        by_theta = gamma_expectation(y, mu, theta)[2] if inside else ((y - mu) ** 2 - y) / 2
        scores = np.vstack([counts.scaled.z() * ((y - mu) / (1 + theta * mu)), by_theta])
        covariance = sandwich(covariance, scores, counts.cluster, weights)

    notes = () if inside else (f"{VARIANCE} is on its boundary of 0: this is the Poisson fit.",)
    found = counts.report(optimum, np.append(gamma, theta), covariance, VARIANCE)
    if errors == "robust":
        return found, notes, {}
    test = likelihood_ratio(gain, 1, boundary=True, name="Likelihood-ratio test of no overdispersion")
    return found, (*notes, str(test)), {"frailty_test": test}


def overdispersion_test(
    frame: Columns,
    formula: Formula = None,
    *,
    outcome: str | None = None,
    exposure: str | None = None,
    weights: str | None = None,
) -> Test:
    """The score test of a Poisson variance against μ + θμ² with θ > 0 (Dean and Lawless 1989):

        z = Σ [(y - μ)² - y + hμ] / √(2 Σ μ²).

    The leverage h makes up for the residuals that fitting μ has shrunk. The p-value is one-sided.

    >>> round(overdispersion_test({"y": [0, 0, 0, 8]}, "y ~ 1").statistic, 3)
    7.425
    """
    data = regression_data(frame, formula, outcome, None, exposure=exposure, weights=weights)
    counts = Counts.of(data, whole=True)
    optimum = counts.fit_poisson()
    if not optimum.converged:
        reason = counts.report(optimum, optimum.theta, optimum.covariance).reason
        raise InputError(f"The Poisson fit that the test rests on did not converge. {reason}")
    y, mu, columns = counts.y, counts.mean(optimum.theta), counts.scaled.z()
    leverage = np.sum(optimum.covariance * gram(columns, counts.weights * mu**2, columns, True))
    excess = counts.weights @ ((y - mu) ** 2 - y) + leverage
    z = float(excess / np.sqrt(2 * counts.weights @ mu**2))
    notes = (*data.notes, "The statistic is standard normal for Poisson counts; the p-value is one-sided.")
    return Test("Score test of overdispersion", z, 1, float(ndtr(-z)), notes=notes)
