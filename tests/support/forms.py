"""One small data set, and the roles that make it each form of the one likelihood."""

import numpy as np

import simlab as sl


def columns(n=60):
    rng = np.random.default_rng(1)
    x, v = rng.normal(size=n), np.repeat(rng.gamma(1, 1, n // 3), 3)
    t = (rng.exponential(size=n) / (v * np.exp(0.7 * x))) ** (1 / 2.5)
    event, t = t < 2, np.minimum(t, 2)
    vague = event & (rng.random(n) < 0.7)
    return {
        "t": t,
        "d": event,
        "x": x,
        "g": np.arange(n) // 3,
        "w": rng.uniform(0.5, 2, n),
        "e": t * rng.uniform(0.05, 0.5, n),
        "lower": np.where(vague, 0.7 * t, t),
        "upper": np.where(vague, 1.2 * t, np.where(event, t, np.nan)),
        "s": np.where(rng.random(n) < 0.6, rng.exponential(0.5, n), np.nan),
        "cause": event * rng.integers(1, 3, n),
    }


EXACT, VAGUE = {"time": "t", "event": "d"}, {"lower": "lower", "upper": "upper"}
FORMS = {
    "exact": EXACT | {"weights": "w"},
    "shared, late entry": EXACT | {"cluster": "g", "entry": "e", "weights": "w"},
    "intervals": VAGUE | {"weights": "w", "entry": "e"},
    "shared intervals": VAGUE | {"cluster": "g", "weights": "w"},
    "stock, both": EXACT | {"entry": "e", "sampling": sl.Stock(window=4), "weights": "w"},
    "stock, elapsed": EXACT | {"sampling": sl.Stock(window=4, observed="elapsed")},
    "stock, residual": EXACT | {"sampling": sl.Stock(window=4, observed="residual")},
}
