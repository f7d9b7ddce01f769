"""Hausman's (1978) test of a pooled Cox fit against one stratified by cluster.

If clusters differ in ways that nobody observes, the stratified estimate b_s stays consistent and the pooled
one, b_p, does not. If they do not differ, both are consistent and b_p is efficient. The textbook statistic is

    d'(V_s - V_p)⁻¹ d,        d = b_s - b_p.

With a few large clusters V_s and V_p are nearly equal, and their difference is mostly noise: the statistic
is often negative, and rejects too often. The cure is to estimate that difference directly. The pooled
information sums the variance of x over the risk sets, and each variance splits into a part within clusters
and a part between them: I = W + B. The stratified score U at b_p is about W d, and has variance

    V = W - W I⁻¹ W,

which cannot be negative. The statistic is twice the stratified log-likelihood's rise from b_p to b_s,
divided by the share of U's variance that estimating b_p leaves:

    2 [l_s(b_s) - l_s(b_p)] · U'V⁻¹U / U'W⁻¹U.

In large samples it equals the textbook statistic. The rise of the likelihood stands in for U'W⁻¹U because
it is less skewed, and because it stays finite when b_s does not.
"""

import zlib
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from simlab import blocks
from simlab.compiled import ONES
from simlab.data.spells import Spells, with_roles
from simlab.errors import InputError
from simlab.estimate.cox.cox import CoxSolution, cox_spells, solve_cox
from simlab.estimate.cox.draws import CoxDraws
from simlab.estimate.cox.partial_likelihood import PartialLikelihood
from simlab.estimate.fit import Test
from simlab.estimate.gram import gram
from simlab.estimate.risk_sets import RiskSets, sum_at_risk

DRAWS = 199
ENOUGH_EXITS = 15  # for each coefficient, among those with a rival in their own cluster


def hausman_test(
    spells: Spells,
    *,
    ties: str = "efron",
    draws: int | None = None,
    rng: np.random.Generator | int | None = None,
    **roles: Any,
) -> Test:
    """Test that the spells' `strata`, or else their `cluster`s, share one baseline.

    The p-value comes from χ², unless exits are too few or times too coarse for that. Then it comes from 199
    samples drawn from the pooled fit. `draws` sets their number, and 0 insists on χ². Without an `rng` the
    stream is derived from the data. `details` holds the "textbook" test, and the "stratified" and "pooled"
    estimates.

    >>> rng = np.random.default_rng(1)
    >>> x, firm = rng.normal(size=400), np.arange(400) // 20
    >>> t = rng.exponential(size=400) / np.exp(x + rng.normal(size=20)[firm])
    >>> spells = Spells.from_frame({"t": t, "x": x, "firm": firm}, "x", time="t", cluster="firm")
    >>> hausman_test(spells).p_value < 0.01
    True
    """
    spells = _stratified(cox_spells(with_roles(spells, roles), "hausman_test"))
    if draws is not None and not (isinstance(draws, Integral) and draws >= 0):
        raise InputError(f"draws must be a whole number such as {DRAWS}, or 0 for none, not {draws!r}.")
    contrast = _contrast(spells, ties)
    pooled, stratified, statistic, df = contrast
    if draws is None:
        draws = DRAWS if _needs_draws(spells, contrast) else 0
    textbook = _textbook(pooled, stratified)
    p_value, notes = float(chdtrc(df, statistic)), (*spells.notes, *stratified.notes, str(textbook))
    if draws:
        stream = np.random.default_rng(zlib.crc32(spells.x.tobytes()) if rng is None else rng)
        source = CoxDraws.from_fit(spells, pooled.likelihood)
        larger = sum(_drawn_statistic(source.draw(stream), ties) >= statistic for _ in range(draws))
        p_value = (1 + larger) / (1 + draws)
        notes = (f"The p-value comes from {draws:,} samples drawn from the pooled fit.", *notes)
    details = {
        "textbook": textbook,
        "stratified": dict(zip(stratified.names, stratified.beta.tolist(), strict=True)),
        "pooled": dict(zip(pooled.names, pooled.beta.tolist(), strict=True)),
        "draws": draws,
    }
    return Test("Hausman test of stratified against pooled Cox", statistic, df, p_value, details, notes)


class _Contrast(NamedTuple):
    pooled: CoxSolution
    stratified: CoxSolution
    statistic: float
    df: int


def _stratified(spells: Spells) -> Spells:
    strata = spells.cluster if spells.strata is None else spells.strata
    if strata is None or not strata.any():
        raise InputError("hausman_test needs two groups or more. Name their column with strata= or cluster=.")
    if not spells.names:
        raise InputError("hausman_test compares coefficients, so it needs a covariate.")
    return replace(spells, strata=strata)


def _contrast(spells: Spells, ties: str) -> _Contrast:
    """Both fits and the statistic. A covariate that the strata absorb stays in the pooled fit only."""
    together = replace(spells, strata=None)
    pooled, stratified = solve_cox(together, ties), solve_cox(spells, ties)
    if pooled.reason:
        raise InputError(f"hausman_test needs a pooled fit that converges. {pooled.reason}")
    breslow = pooled.likelihood
    if len(breslow.tied):  # both parts of the variance must weight the risk sets alike
        breslow = PartialLikelihood(together, "breslow")
    total = -breslow(pooled.optimum.theta)[2]
    within = _within(spells.x, breslow, stratified.likelihood.sets)
    shared = [pooled.names.index(name) for name in stratified.names]
    block, unit = np.ix_(shared, shared), stratified.likelihood.unit
    explained = (within @ np.linalg.solve(total, within))[block]

    loglik, score, _ = stratified.likelihood(pooled.beta[shared] / unit)
    # In these coordinates W is the identity and V is diagonal, with entries `shares` between 0 and 1.
    sizes, axes = np.linalg.eigh(within[block])
    informative = sizes > 1e-12 * total.trace()
    whiten = (axes[:, informative] / np.sqrt(sizes[informative])).T
    shares, axes = np.linalg.eigh(whiten @ (within[block] - explained) @ whiten.T)
    squares = (axes.T @ whiten @ (score * breslow.unit[shared] / unit)) ** 2
    differ = shares > 1e-9
    if not differ.any():
        raise InputError("The stratified and pooled fits are the same, so there is nothing to test.")
    rise = max(stratified.optimum.loglik - loglik, 0.0)
    statistic = 2 * rise * (squares[differ] / shares[differ]).sum() / max(squares.sum(), 1e-300)
    return _Contrast(pooled, stratified, float(statistic), int(differ.sum()))


def _within(x: np.ndarray, pooled: PartialLikelihood, strata: RiskSets) -> np.ndarray:
    """W: the variance of the covariates about their stratum's mean, summed over the pooled risk sets.

    A stratum's mean changes only at its own lines. So each line stands for all the pooled hazard since the
    line before it, and the work is linear in the rows however many strata there are.
    """
    sets, columns, centre = pooled.sets, np.ascontiguousarray(x.T), x.mean(axis=0)
    reached = np.append(pooled.by_time[1, :-1].cumsum(), 0.0)[sets.slot]
    # The pooled risk and cumulative hazard, of each row's line at its time (0) and at its entry (1).
    by_row = np.empty((1 + bool(len(pooled.entry_slot)), len(x), 2))
    by_row[(sets.weight < 0).astype(np.int8), sets.row] = np.column_stack([pooled.risk, reached])

    within = np.zeros((len(centre), len(centre)))
    for block in blocks.of_groups(len(strata.line_bounds) - 1, len(strata.row)):
        bounds = strata.line_bounds[block.start : block.stop + 1]
        lines, bounds = slice(bounds[0], bounds[-1]), bounds - bounds[0]
        row, each = strata.row[lines], np.arange(bounds[-1])
        risk, cumulative = by_row[(strata.weight[lines] < 0).astype(np.int8), row].T.copy()
        hazard = np.diff(cumulative, prepend=0.0)
        hazard[bounds[:-1]] = cumulative[bounds[:-1]]

        z = (columns.take(row, axis=1) - centre[:, None]) * pooled.unit[:, None]
        total, sums = np.empty(len(row)), np.empty(z.shape)
        sum_at_risk(risk, ONES, each, bounds, total)
        for values, out in zip(z, sums, strict=True):
            sum_at_risk(risk, values, each, bounds, out)
        per_risk = np.divide(hazard, total, out=np.zeros_like(total), where=total > 0)
        within += gram(z, risk * cumulative, z, True) - gram(sums, per_risk, sums, True)
    return within


def _textbook(pooled: CoxSolution, stratified: CoxSolution) -> Test:
    """d'(V_s - V_p)⁻¹d. A negative statistic is read as no evidence, as is the custom."""
    name, df = "Textbook Hausman test", len(stratified.names)
    if stratified.reason:
        return Test(
            name, np.nan, df, np.nan, notes=(f"The stratified fit did not converge. {stratified.reason}",)
        )
    shared = [pooled.names.index(name) for name in stratified.names]
    ratio = pooled.likelihood.unit[shared] / stratified.likelihood.unit
    d = stratified.optimum.theta - ratio * pooled.optimum.theta[shared]
    variance = (
        stratified.optimum.covariance
        - np.outer(ratio, ratio) * pooled.optimum.covariance[np.ix_(shared, shared)]
    )
    values, axes = np.linalg.eigh(variance)
    statistic = float(((axes.T @ d)[values != 0] ** 2 / values[values != 0]).sum())
    notes = () if values[0] > 0 else ("Its V_s - V_p is not positive definite.",)
    return Test(name, statistic, df, float(chdtrc(df, max(statistic, 0.0))), notes=notes)


def _needs_draws(spells: Spells, contrast: _Contrast) -> bool:
    """Whether χ² would reject too often. Fractional weights describe no sample that could be drawn again.

    Ties pull the two estimates toward zero by different amounts, in proportion to the share of a risk set
    that exits at once. That matters when the share exceeds the estimates' noise, about 1 / √exits.
    """
    if spells.weights is not None and (spells.weights % 1).any():
        return False
    sets, within = contrast.pooled.likelihood.sets, contrast.stratified.likelihood.sets
    tied_share = sets.exits @ ((sets.exits - 1) / sets.at_risk()) / spells.exits
    informative = within.exits @ (within.at_risk() > 1)
    return bool(tied_share * np.sqrt(spells.exits) > 1 or informative < ENOUGH_EXITS * contrast.df)


def _drawn_statistic(spells: Spells, ties: str) -> float:
    """A draw that cannot be tested counts against rejecting."""
    try:
        return _contrast(spells, ties).statistic if spells.event.any() else np.inf
    except InputError:
        return np.inf
