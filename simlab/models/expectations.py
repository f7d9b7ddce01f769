"""L = log E[V^D exp(-V H)] for gamma and log-normal V, with the derivatives that Newton's method needs.

Each function takes one D and one H for every unit, and the frailty's one parameter θ. It returns six rows:

    L,  ∂L/∂H,  ∂L/∂θ,  ∂²L/∂H²,  ∂²L/∂H∂θ,  ∂²L/∂θ².

The derivatives in θ lose about 1/θ² of their precision, so fits keep θ at or above `LEAST_VARIANCE`.
"""

from math import exp, log, log1p, pi, sqrt

import numpy as np

from simlab.compiled import kernel

LEAST_VARIANCE = 1e-4
NEGLIGIBLE = 32.0  # an integrand is followed until its log has fallen by this much


def gamma_expectation(exits: np.ndarray, h: np.ndarray, theta: float) -> np.ndarray:
    """L = log[θ^D Γ(k + D) / Γ(k)] - (k + D) log(1 + θ H), where θ = 1/k is the variance."""
    out = np.empty((6, len(h)))  # numpy gets large arrays from the system faster than a kernel does
    _gamma_rows(exits, h, theta, out)
    return out


@kernel
def _gamma_rows(exits: np.ndarray, h: np.ndarray, theta: float, out: np.ndarray) -> None:
    k = 1 / theta
    for i in range(len(h)):
        grown = 1 + theta * h[i]
        out[0, i] = log(grown) if grown > 1.01 else log1p(theta * h[i])  # log is the quicker
    for i in range(len(h)):
        logged, shrink, shape = out[0, i], 1 / (1 + theta * h[i]), k + exits[i]
        mean, share = shape * theta * shrink, h[i] * shrink  # the first is E[V | D, H]
        out[0, i] = -shape * logged
        out[1, i] = -mean
        out[2, i] = k * k * logged - shape * share
        out[3, i] = mean * theta * shrink
        out[4, i] = (share - exits[i] * shrink) * shrink
        out[5, i] = 2 * k * k * (share - k * logged) + shape * share * share
    for i in range(len(h)):
        if exits[i] != 0 and exits[i] != 1:
            value, slope, curvature = _log_rising(k, exits[i])
            out[0, i] += value
            out[2, i] -= k * k * slope
            out[5, i] += k * k * k * (2 * slope + k * curvature)


@kernel
def _log_rising(k: float, d: float) -> tuple[float, float, float]:
    """log[Γ(k + d) / (Γ(k) k^d)] and two derivatives in k, with no difference of large numbers.

    Γ(x + 1) = x Γ(x) carries k up by 12, where Stirling's series is exact to rounding.
    """
    product, slope, curvature = 1.0, -d / k, d / (k * k)
    for j in range(12):
        low, high = 1 / (k + j), 1 / (k + j + d)
        product *= 1 + d * low
        slope += d * low * high
        curvature -= d * low * high * (low + high)
    x = k + 12
    low, high, growth = 1 / x, 1 / (x + d), log1p(d / x)
    value = (x + d - 0.5) * growth - d + d * log1p(12 / k) - log(product)
    slope += growth + d * low * high / 2
    curvature -= d * low * high * (1 + (low + high) / 2)
    power, low_power, high_power = 1, low, high
    for coefficient in (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188):
        value += coefficient * (high_power - low_power)
        slope -= coefficient * power * (high_power * high - low_power * low)
        curvature += coefficient * power * (power + 1) * (high_power * high * high - low_power * low * low)
        power, low_power, high_power = power + 2, low_power * low * low, high_power * high * high
    return value, slope, curvature


@kernel
def lognormal_expectation(exits: np.ndarray, h: np.ndarray, theta: float) -> np.ndarray:
    """L for u = log V ~ N(-θ/2, θ), by the trapezoidal rule.

    The integrand is smooth and has one peak, so the rule converges exponentially. Its nodes are centred on
    each unit's own peak and spaced by that peak's width, which keeps it exact however large the cluster.
    Derivatives are moments of the posterior: the score is E[s] and the Hessian E[∂s] + Var[s].
    """
    out = np.empty((6, len(h)))
    for i in range(len(h)):
        peak = _lognormal_peak(exits[i], h[i], theta)
        v_peak, from_mean = exp(peak), peak + theta / 2
        step = min(0.35, 0.6 / sqrt(v_peak * h[i] + 1 / theta))
        mass = e_v = e_vv = e_s = e_vs = e_ss = 0.0  # sums of v - v_peak and the score s of θ
        for stride in (step, -step):
            offset, factor = min(stride, 0.0), exp(stride)
            v, fall = v_peak * exp(offset), 0.0
            while fall < NEGLIGIBLE:
                u, dv = peak + offset, v - v_peak
                fall = dv * h[i] - exits[i] * offset + offset * (offset / 2 + from_mean) / theta
                weight = exp(-fall)
                score = (u * u / theta - 1) / (2 * theta) - 1 / 8
                mass += weight
                e_v, e_vv = e_v + weight * dv, e_vv + weight * dv * dv
                e_s, e_vs, e_ss = e_s + weight * score, e_vs + weight * dv * score, e_ss + weight * score**2
                offset, v = offset + stride, v * factor
        e_v, e_vv, e_s, e_vs, e_ss = e_v / mass, e_vv / mass, e_s / mass, e_vs / mass, e_ss / mass
        height = exits[i] * peak - v_peak * h[i] - from_mean * from_mean / (2 * theta)
        out[0, i] = height + log(mass * step / sqrt(2 * pi * theta))
        out[1, i] = -(v_peak + e_v)
        out[2, i] = e_s
        out[3, i] = e_vv - e_v * e_v
        out[4, i] = e_v * e_s - e_vs
        out[5, i] = e_ss - e_s * e_s - (2 * e_s + 1 / 4 + 1 / (2 * theta)) / theta
    return out


@kernel
def _lognormal_peak(d: float, h: float, theta: float) -> float:
    """The root of d - h e^u - (u + θ/2) / θ, by Newton's method from above, where it cannot overshoot."""
    top = theta * (d - 0.5)
    u = min(top, log(max(top + log(theta * h), 1.0) / (theta * h))) if h > 0 else top
    for _ in range(50):
        pull = theta * h * exp(u)
        change = (top - u - pull) / (1 + pull)
        u += change
        if not change * change * (1 + pull) > 1e-4 * theta:
            break
    return u
