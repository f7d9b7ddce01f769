"""Efron's (1977) treatment of tied exits.

Nobody knows in which order D tied exits came. When a share f of them has gone, each is taken to be still
at risk with weight 1 - f, for f = 0, 1/D, ..., (D - 1)/D. Let the risk set have total risk S and mean m,
and let the exits hold a share ρ of that risk and have mean x̄. At stage f the risk set has

    total  S (1 - fρ)        mean  m + v δ,        where  v = f / (1 - fρ)  and  δ = ρ (m - x̄).

Everything then follows from three sums over the stages: Σ log(1 - fρ), V₁ = Σ v and V₂ = Σ v². The hazard
rises by (D + ρV₁) / S, of which the exits are spared V₁ / S. The means average m + δV₁/D, and their spread
takes (V₂ - V₁²/D) δδ' from the information.

D is a sum of frequency weights. A fraction left over makes a last, lighter stage, so for D ≤ 1 this is
Breslow's likelihood.
"""

import numpy as np

from simlab.compiled import kernel

RUN = 200  # a run of stages is summed at once if this many times as many remain


@kernel
def efron_terms(
    tied: np.ndarray,
    first_line: np.ndarray,
    exits: np.ndarray,
    exit_weight: np.ndarray,
    risk: np.ndarray,
    by_time: np.ndarray,
    by_tie: np.ndarray,
) -> float:
    """Correct Breslow's terms at the `tied` exit times, and return the change in the log-likelihood.

    The rows of `by_time` are S, the hazard, and the hazard that exits are spared. Those of `by_tie`
    receive ρ, V₁ and V₂ - V₁²/D.
    """
    change = 0.0
    for t in range(len(tied)):
        k, exiting = tied[t], 0.0
        for i in range(first_line[k], first_line[k + 1]):
            exiting += (exit_weight[np.uint64(i)] > 0) * risk[np.uint64(i)]
        share = exiting / by_time[0, k]
        logs, v1, v2 = _stages(exits[k], share)
        change -= logs
        by_time[1, k], by_time[2, k] = (exits[k] + share * v1) / by_time[0, k], v1 / by_time[0, k]
        by_tie[0, t], by_tie[1, t], by_tie[2, t] = share, v1, v2 - v1 * v1 / exits[k]
    return change


@kernel
def efron_means(
    tied: np.ndarray,
    first_line: np.ndarray,
    exits: np.ndarray,
    exit_weight: np.ndarray,
    risk: np.ndarray,
    by_time: np.ndarray,
    by_tie: np.ndarray,
    z: np.ndarray,
    means: np.ndarray,
) -> None:
    """Turn m into m + δV₁/D at the tied times, and put δ in the last columns of `means`."""
    for j in range(len(z)):
        for t in range(len(tied)):
            k, exiting = tied[t], 0.0
            for line in range(first_line[k], first_line[k + 1]):
                i = np.uint64(line)
                exiting += (exit_weight[i] > 0) * risk[i] * z[j, i]
            delta = by_tie[0, t] * means[j, k] - exiting / by_time[0, k]
            means[j, k] += delta * by_tie[1, t] / exits[k]
            means[j, by_time.shape[1] + t] = delta


@kernel
def _stages(exits: float, share: float) -> tuple[float, float, float]:
    """Σ log(1 - fρ), V₁ and V₂.

    While many stages remain the terms change slowly, and two points (Gauss's rule for a sum) give a whole
    run of them to twelve digits. So a weight of a billion costs no more than a few thousand stages.
    """
    logs, v1, v2, gone, product, step = 0.0, 0.0, 0.0, 0.0, 1.0, 1 / exits
    while exits - gone >= 3 * RUN:
        run = np.floor((exits - gone) / RUN)
        for side in (-1.0, 1.0):
            f = (gone + (run - 1) / 2 + side * np.sqrt((run * run - 1) / 12)) * step
            v = f / (1 - f * share)
            logs, v1, v2 = logs + run / 2 * np.log1p(-f * share), v1 + run / 2 * v, v2 + run / 2 * v * v
        gone += run
    for _ in range(int(exits - gone)):
        left = 1 - gone * step * share
        v = gone * step / left
        product, v1, v2, gone = product * left, v1 + v, v2 + v * v, gone + 1
        if product < 1e-100:  # one logarithm serves many stages
            logs, product = logs + np.log(product), 1.0
    if exits > gone:
        weight, left = exits - gone, 1 - gone * step * share
        v = gone * step / left
        logs, v1, v2 = logs + weight * np.log(left), v1 + weight * v, v2 + weight * v * v
    return logs + np.log(product), v1, v2
