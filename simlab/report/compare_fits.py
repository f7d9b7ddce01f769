"""Several fits side by side, as a paper shows them: a column for each, standard errors in brackets."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from simlab.errors import InputError
from simlab.estimate.fit import Fit
from simlab.estimate.inference.checks import likelihood_of, same_sample
from simlab.report.tables import Entry, Table


def compare_fits(fits: Mapping[str, Fit] | Iterable[Fit] | Fit, *, digits: int = 3) -> Table:
    """A table of fits by label, which prints and has `.to_latex()`, `.to_markdown()` and `.save(path)`.

    Figures keep `digits` significant digits of the standard error. AIC is 2k - 2 loglik. Where the
    likelihoods are not all comparable, a last row gives those that are the same letter.
    """
    fits = fits if isinstance(fits, Iterable) else [fits]
    labelled = dict(fits) if isinstance(fits, Mapping) else {f"({k})": fit for k, fit in enumerate(fits, 1)}
    columns = list(labelled.values())
    if not columns or not all(isinstance(fit, Fit) for fit in columns):
        raise InputError('compare_fits needs fits by label, such as {"Cox": cox, "Weibull": weibull}.')

    def row(label: str, entry: Callable[[Fit], Entry]) -> tuple[Entry, ...]:
        return (Entry(label, is_number=False), *map(entry, columns))

    covariates = [name for fit in columns for name in fit.covariates]
    names = dict.fromkeys([*covariates, *(name for fit in columns for name in fit.names)])
    rows = [
        (Entry(name, is_number=False), *(_estimate(fit, name, digits) for fit in columns)) for name in names
    ]
    rows += [row("Scale", lambda fit: Entry(fit.scale)), row("n", lambda fit: Entry(f"{fit.n:.10g}"))]
    if any(fit.exits is not None for fit in columns):
        rows.append(row("Exits", lambda fit: Entry("" if fit.exits is None else f"{fit.exits:.10g}")))
    rows.append(row("Log-likelihood", lambda fit: Entry(f"{fit.loglik:.2f}" if fit.converged else "")))
    rows.append(row("AIC", lambda fit: Entry(f"{2 * (fit.df - fit.loglik):.2f}" if fit.converged else "")))
    groups = _comparable_groups(columns)
    if max(groups.values()):
        rows.append(row("Comparable AIC", lambda fit: Entry(chr(ord("A") + groups[fit] % 26))))
    if not all(fit.converged for fit in columns):
        rows.append(row("Converged", lambda fit: Entry("yes" if fit.converged else "NO")))
    return Table(("Parameter", *map(str, labelled)), tuple(rows), error_name="SE")


def _estimate(fit: Fit, name: str, digits: int) -> Entry:
    """Blank where the fit lacks the parameter, or did not converge and so has no estimate of it."""
    if name not in fit.names or not fit.converged:
        return Entry()
    j = fit.names.index(name)
    value, error = fit.estimates[j], fit.standard_errors[j]
    if not 0 < error < np.inf:
        return Entry(f"{value:z.{digits + 1}g}")
    decimals = max(digits - 1 - int(np.floor(np.log10(error))), 0)
    form = f"z.{decimals}f" if decimals <= 8 and error < 1e8 else f".{digits}e"
    return Entry(format(value, form), format(error, form))


def _comparable_groups(fits: list[Fit]) -> dict[Fit, int]:
    """A number for each fit, shared by those with one likelihood of one sample."""
    groups: dict[Fit, int] = {}
    for fit in fits:
        alike = (
            k
            for seen, k in groups.items()
            if likelihood_of(seen) == likelihood_of(fit) and same_sample(seen, fit)
        )
        groups[fit] = next(alike, len(set(groups.values())))
    return groups
