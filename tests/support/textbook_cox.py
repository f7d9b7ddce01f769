"""Cox's partial likelihood as the textbook writes it, one exit at a time, and samples to try it on."""

import numpy as np

import simlab as sl


def textbook(spells, beta, ties="efron"):
    """Log-likelihood, score, information, and each row's score residual. Takes no weights."""
    x, time, event = spells.x, spells.time, spells.event
    entry = np.zeros(len(time)) if spells.entry is None else spells.entry
    strata = np.zeros(len(time)) if spells.strata is None else spells.strata
    loglik, information, residuals = 0.0, 0.0, np.zeros_like(x)
    for s, t in set(zip(strata[event], time[event], strict=True)):
        at_risk = (strata == s) & (entry < t) & (t <= time)
        exiting = at_risk & event & (time == t)
        index = x @ beta - (x @ beta)[at_risk].max()
        loglik += index[exiting].sum()
        for gone in range(exiting.sum()):
            share = gone / exiting.sum() if ties == "efron" else 0.0
            risk = np.exp(np.where(at_risk, index, -np.inf)) * (1 - share * exiting)
            chance = risk / risk.sum()
            centred = x - chance @ x
            loglik -= np.log(risk.sum())
            information += centred.T @ (chance[:, None] * centred)
            residuals += (exiting / exiting.sum() - chance)[:, None] * centred
    return loglik, residuals.sum(axis=0), information, residuals


def messy_frame(seed, n=120):
    """Ties, censoring, late entry, strata, clusters and weights, all at once."""
    rng = np.random.default_rng(seed)
    x, z, cluster = rng.normal(size=n), rng.integers(0, 2, n), rng.integers(0, n // 4, n)
    entry = rng.integers(0, 4, n) * (rng.random(n) < 0.5)
    frailty = rng.gamma(1.0, size=n)[cluster] + 0.1
    length = np.ceil(8 * rng.exponential(size=n) / frailty / np.exp(0.5 * x - 0.5 * z))
    columns = {"entry": entry, "time": entry + length, "length": length, "event": rng.random(n) < 0.8}
    groups = {"group": rng.integers(0, 3, n), "cluster": cluster, "w": rng.integers(1, 4, n)}
    return columns | groups | {"x": x, "z": z, "row": np.arange(n)}


def spells_of(frame, formula="x + z", **roles):
    return sl.Spells.from_frame(frame, formula, **{"time": "time", "event": "event"} | roles)


def rows_of(frame, rows):
    return {name: values[rows] for name, values in frame.items()}


def split_in_two(frame):
    """Each row longer than 1 as two episodes."""
    long = frame["time"] - frame["entry"] > 1
    first, cut = rows_of(frame, long), frame["entry"] + 1
    first |= {"time": cut[long], "event": np.zeros(long.sum(), dtype=bool)}
    second = frame | {"entry": np.where(long, cut, frame["entry"])}
    return {name: np.concatenate([first[name], second[name]]) for name in frame}


def restatements(frame, seed):
    """The same spells in another order, time unit, covariate scale and origin, and as episodes."""
    return [
        rows_of(frame, np.random.default_rng(seed).permutation(len(frame["time"]))),
        frame | {"time": frame["time"] * 1e-9, "entry": frame["entry"] * 1e-9},
        frame | {"x": 1e6 * frame["x"] + 3e7, "z": frame["z"] + 2020},
        split_in_two(frame),
    ]


def repeated_rows(frame):
    """Each row as many times as its weight `w`."""
    return rows_of(frame, np.arange(len(frame["w"])).repeat(frame["w"]))


def clustered(rng, clusters, size, variance=0.0, beta=(0.5, 0.5, 0.5), follow_up=3.0, entry=0.0, width=0.0):
    """Exponential spells with normal covariates and a shared gamma frailty; `width` rounds times up."""
    n, cluster = clusters * size, np.arange(clusters).repeat(size)
    x, start = rng.normal(size=(len(beta), n)), entry * rng.random(n)
    frailty = rng.gamma(1 / variance, variance, clusters)[cluster] if variance else 1.0
    length = rng.exponential(size=n) / frailty / np.exp(np.dot(beta, x))
    time = start + np.minimum(length, follow_up)
    covariates = {f"x{j + 1}": values for j, values in enumerate(x)}
    frame = {"time": np.ceil(time / width) if width else time, "event": length < follow_up, "entry": start}
    return spells_of(
        frame | covariates | {"cluster": cluster},
        list(covariates),
        cluster="cluster",
        entry="entry" if entry else None,
    )
