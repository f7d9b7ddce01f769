"""Tests of restrictions on a fit's parameters, each χ² with one degree of freedom per restriction:

    likelihood ratio    2 (loglik of the full fit - loglik of the restricted fit)
    Wald                (Rb - r)' (R V R')⁻¹ (Rb - r),  for the hypothesis Rβ = r

A frailty variance of zero lies on the edge of its range. Half the time its estimate stays there, so the
likelihood ratio is an equal mixture of χ² with that degree of freedom and without (Self and Liang 1987).
"""

import re

import numpy as np
from scipy.special import chdtrc

from simlab.errors import InputError, unknown
from simlab.estimate.fit import Fit, Test
from simlab.estimate.inference.checks import (
    adds_frailty,
    check_comparable,
    check_nested,
    frailty_parameters,
    require_converged,
)


def likelihood_ratio(
    gain: float, df: int, *, boundary: bool = False, name: str = "Likelihood-ratio test"
) -> Test:
    """The test for a `gain` in log-likelihood from `df` more parameters, one perhaps on its `boundary`.

    >>> round(likelihood_ratio(2.706 / 2, 1, boundary=True).p_value, 3)
    0.05
    """
    statistic = max(2 * float(gain), 0.0)
    p_value = float(chdtrc(df, statistic))
    if not boundary:
        return Test(name, statistic, df, p_value)
    fewer = float(chdtrc(df - 1, statistic)) if df > 1 else float(statistic == 0)
    note = f"Zero variance is on the boundary, so p is from an equal mixture of χ²({df - 1}) and χ²({df})."
    return Test(name, statistic, df, (p_value + fewer) / 2, {"boundary": True}, (note,))


def lr_test(first: Fit, second: Fit, *, nested: bool = False) -> Test:
    """Test the fit with fewer parameters against the other, in which it must be nested.

    Fits to different data, or of different likelihoods, are refused. So are fits whose nesting does not show
    in their names and baselines, such as "x" within "x_early + x_late", unless you vouch for it by `nested`.

    >>> from simlab import fit_counts
    >>> data = {"y": [1, 3, 5, 7], "x": [0, 0, 1, 1]}
    >>> lr_test(fit_counts(data, "y ~ 1"), fit_counts(data, "y ~ x"))
    Likelihood-ratio test: statistic = 4.1860, df = 1, p = 0.04076
    """
    restricted, full = sorted((first, second), key=lambda fit: fit.df)
    check_comparable(restricted, full)
    if restricted.df == full.df:
        raise InputError(f"Both fits have {full.df} parameters, so neither is nested in the other.")
    if not nested:
        check_nested(restricted, full)
    gain = full.loglik - restricted.loglik
    rounding = 1e-10 * (1 + abs(full.loglik))
    if gain < -1e-6 - rounding:
        raise InputError("The fit with more parameters has the lower likelihood, so they are not nested.")
    gain = gain if gain > rounding else 0.0
    return likelihood_ratio(gain, full.df - restricted.df, boundary=adds_frailty(restricted, full))


def wald_test(fit: Fit, *restrictions: str) -> Test:
    """Test linear restrictions jointly: "age" for age = 0, "a = 2*b", "baseline.shape = 1".

    A factor's name stands for all its levels. With no restriction, all covariates are tested against zero.

    >>> from simlab import fit_counts
    >>> wald_test(fit_counts({"y": [1, 3, 5, 7], "x": [0, 0, 1, 1]}, "y ~ x"), "x")
    Wald test of x: statistic = 3.6208, df = 1, p = 0.05706
    """
    require_converged(fit, "wald_test")
    if not (restrictions or fit.covariates):
        raise InputError("The fit has no covariates. State a restriction, such as 'baseline.shape = 1'.")
    rows = np.vstack([_restriction(text, fit.names) for text in restrictions or fit.covariates])
    matrix, values = rows[:, :-1], rows[:, -1]
    for name in {*fit.positive, *frailty_parameters(fit)}:
        alone = (matrix[:, fit.names.index(name)] != 0) & (np.count_nonzero(matrix, axis=1) == 1)
        if (values[alone] == 0).any():
            raise InputError(f"{name} = 0 is on the boundary, where a Wald test is wrong. Use lr_test.")
    used = matrix.any(axis=0)  # another parameter may have no finite variance
    covariance = matrix[:, used] @ fit.covariance[np.ix_(used, used)] @ matrix[:, used].T
    spread = np.sqrt(abs(covariance.diagonal()))
    if not (spread > 0).all() or np.linalg.eigvalsh(covariance / np.outer(spread, spread))[0] < 1e-12:
        raise InputError(
            "These restrictions cannot be tested together: one follows from the others, or the fit has "
            "fewer clusters than restrictions. Leave one out."
        )
    z = (matrix[:, used] @ fit.estimates[used] - values) / spread
    statistic = float(z @ np.linalg.solve(covariance / np.outer(spread, spread), z))
    name = f"Wald test of {', '.join(restrictions) or 'all covariates'}"
    return Test(name, statistic, len(z), float(chdtrc(len(z), statistic)))


def _restriction(text: str, names: tuple[str, ...]) -> np.ndarray:
    """The rows (R, r) that one piece of text states."""
    whole = [text.strip() in (name, *_factor_names(name)) for name in names]
    if any(whole):
        return np.eye(len(names), len(names) + 1)[whole]

    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    # Names such as C(race)[T.white] hold signs that the parser would take for operators.
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    aliases = [f"_{j}_" for j in range(len(names))]
    plain = re.sub(rf"(?<![\w.])({known})(?![\w.])", lambda found: aliases[names.index(found[0])], text)
    for word in re.findall(r"(?<![\w.])[^\W\d][\w.]*", plain):
        if word not in aliases:
            raise unknown("parameter", word, names)
    try:
        stated = LinearConstraints.from_spec(plain, aliases)
    except (FormulaicError, RuntimeError, ValueError, KeyError, ZeroDivisionError) as error:
        raise InputError(f"{text!r} is not a linear restriction such as 'a = 2*b' or 'a + b = 1'.") from error
    if not stated.constraint_matrix.any():
        raise InputError(f"{text!r} restricts no parameter.")
    return np.column_stack([stated.constraint_matrix, stated.constraint_values])


def _factor_names(parameter: str) -> tuple[str, ...]:
    """What the factor may be called of which this parameter is a level. An interaction is no level.

    >>> _factor_names("job.C(race, contr.sum)[S.white]")
    ('job.C(race, contr.sum)', 'job.race')
    """
    level = re.fullmatch(r"(.*)\[[^]]*\]", parameter)
    if level is None or "]:" in parameter:
        return ()
    return level[1], re.sub(r"\bC\((.+?)(,.*)?\)$", r"\1", level[1])
