"""The sums that make Cox's partial likelihood and its derivatives, in time linear in the number of rows.

Write r_i = exp(z_i'γ). At exit time k there are D_k exits, the risk set has total risk S_k = Σ r_i,
and its mean covariate is m_k = Σ r_i z_i / S_k. With Breslow's treatment of ties,

    log-likelihood = Σ_exits z_i'γ - Σ_k D_k log S_k.

The hazard rises by D_k / S_k at time k. Call e_i the exits expected of row i: r_i times the hazard
summed over the times when it is at risk. Changing the order of summation in the information gives

    score = Σ_exits z_i - Σ_k D_k m_k,        information = Σ_i e_i z_i z_i' - Σ_k D_k m_k m_k',

so no matrix is carried along the risk sets. Efron's treatment changes the terms of tied times only.

Arrays follow the lines and the K exit times of `RiskSets`. `risk` and `expected` are r and e times the
line's weight. The rows of `by_time`, each of length K + 1, are S, the hazard, the hazard that tied exits are
spared, and two to work in. `means` has a column for each m_k, one of zeros, and then those that Efron's
treatment adds; `mean_weights` says what each column counts for in the information.
"""

import numpy as np

from simlab.compiled import kernel
from simlab.estimate.exponential import exponential
from simlab.estimate.gram import gram
from simlab.estimate.risk_sets import sum_at_risk, sum_while_at_risk


@kernel
def breslow(
    weight: np.ndarray,
    exit_weight: np.ndarray,
    slot: np.ndarray,
    line_bounds: np.ndarray,
    exits: np.ndarray,
    risk: np.ndarray,
    by_time: np.ndarray,
) -> float:
    """Turn `risk` from z'γ into r, fill in S and the hazard, and return the log-likelihood."""
    loglik = 0.0
    for i in range(len(risk)):
        loglik += exit_weight[i] * risk[i]
        risk[i] = weight[i] * exponential(risk[i])

    total, hazard, product = by_time[0], by_time[1], 1.0
    sum_at_risk(risk, risk[:0], slot, line_bounds, total)
    for k in range(len(exits)):
        hazard[k] = exits[k] / total[k]
    for k in range(len(exits)):
        if exits[k] == 1 and 1e-100 < product < 1e100:  # one logarithm serves many single exits
            product *= total[k]
        else:
            loglik -= exits[k] * np.log(total[k]) + (np.log(product) if product != 1 else 0.0)
            product = 1.0
    return loglik - np.log(product)


@kernel
def average(
    values: np.ndarray,
    risk: np.ndarray,
    slot: np.ndarray,
    line_bounds: np.ndarray,
    by_time: np.ndarray,
    means: np.ndarray,
) -> None:
    """Each variable's mean over each risk set, weighted by risk."""
    times = by_time.shape[1] - 1
    for j in range(len(values)):
        sum_at_risk(risk, values[j], slot, line_bounds, means[j])
        for k in range(times):
            means[j, k] /= by_time[0, k]
        means[j, times] = 0.0


@kernel
def expose(
    by_time: np.ndarray,
    risk: np.ndarray,
    exit_weight: np.ndarray,
    slot: np.ndarray,
    entry_slot: np.ndarray,
    time_bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each line's risk times the hazard it is exposed to."""
    sum_while_at_risk(by_time[1], slot, entry_slot, time_bounds, by_time[3:], out)
    for i in range(len(out)):
        out[i] = risk[i] * (out[i] - (exit_weight[i] > 0) * by_time[2, np.uint64(slot[i])])


@kernel
def derivatives(
    z: np.ndarray,
    exit_z: np.ndarray,
    exits: np.ndarray,
    expected: np.ndarray,
    means: np.ndarray,
    mean_weights: np.ndarray,
    score: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Fill the score and the Hessian, given the exits' sum of z."""
    symmetric = len(z) >= 0  # a literal True would have gram compiled a second time
    between, within = gram(means, mean_weights, means, symmetric), gram(z, expected, z, symmetric)
    for j in range(len(z)):
        total = 0.0
        for k in range(len(exits)):
            total += exits[k] * means[j, k]
        score[j] = exit_z[j] - total
        for k in range(len(z)):
            hessian[j, k] = between[j, k] - within[j, k]
