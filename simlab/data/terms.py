"""Reading a formula: its terms, the columns it names, and the mistakes that it may hold.

A formula is evaluated as Python code, so it must come from the user's own command or script. A list of
column names is only ever looked up, and so is safe to take from a file.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from simlab.data.columns import Columns, matches
from simlab.errors import InputError, unknown

OTHER_DIALECTS = {
    r"\S.*~": "A formula lists only covariates, with no `~`. Name the outcome by its role, such as time=.",
    r"\b(as\.)?factor\(|(?<![\w.])i\.\w": "Write a factor as C(name).",
    r"\b(strata|cluster)\(": "Give strata and clusters by their roles, as strata= and cluster=.",
}
FUNCTIONS = vars(builtins).keys() | TRANSFORMS.keys() | {"sqrt"}


def listed_terms(names: tuple[str, ...]) -> formulaic.SimpleFormula:
    """A term for each column, built without parsing so that no name is read as code."""
    terms = [Term([Factor(str(name), eval_method="lookup")]) for name in names]
    return formulaic.SimpleFormula([Term([Factor("1", eval_method="literal")]), *terms])


@lru_cache(maxsize=256)
def parsed_terms(text: str) -> formulaic.SimpleFormula:
    """The terms of a formula. The first is the constant, which decides how factors are coded."""
    unquoted = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "name", text)
    for pattern, advice in OTHER_DIALECTS.items():
        if re.search(pattern, unquoted):
            raise _unreadable(text, advice)
    try:
        _check_powers(text)
        terms = formulaic.Formula(text.strip().removeprefix("~"))
    except (FormulaicError, SyntaxError) as error:
        advice = "Join covariates with +, and put a name that holds spaces or signs between backticks."
        raise _unreadable(text, f"{str(error).splitlines()[0].rstrip('.')}. {advice}") from None
    if not isinstance(terms, formulaic.SimpleFormula):
        raise _unreadable(text, "It must be one sum of terms, with no `|` or `~`.")
    if len(terms) == 0 or terms[0].degree > 0:
        raise _unreadable(text, "Leave out `- 1` and `0 +`: every model has a constant of its own.")
    return terms


def _check_powers(text: str) -> None:
    """In a formula age**2 is age interacted with itself, which is age. Nobody who writes it means that."""
    for base, operator in pairwise(tokenize(text)):
        if operator.token in ("^", "**") and base.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
            raise _unreadable(text, f"Write a power as I({base.token}**2).")


def _unreadable(text: str, advice: str) -> InputError:
    return InputError(f"Cannot use the formula {text!r}. {advice}")


def factors_of(terms: formulaic.SimpleFormula) -> list[Factor]:
    """The distinct pieces that terms are products of: columns, and expressions such as log(age)."""
    return list(dict.fromkeys(factor for term in terms if term.degree > 0 for factor in term.factors))


def is_column(factor: Factor) -> bool:
    """Whether a piece is a bare column name."""
    return factor.eval_method is Factor.EvalMethod.LOOKUP


def variables_of(terms: formulaic.SimpleFormula, columns: Columns) -> dict[str, bool]:
    """The columns that a formula names, and for each whether C() declares it to be a factor."""
    variables: dict[str, bool] = {}
    for factor in factors_of(terms):
        named = [factor.expr] if is_column(factor) else _names_in(factor.expr, columns)
        declared = not is_column(factor) and factor.expr.startswith("C(")
        for name in named:
            variables[name] = variables.get(name, False) or declared
    return variables


def _names_in(expression: str, columns: Columns) -> Iterator[str]:
    aliases: dict[str, str] = {}
    nodes = list(ast.walk(ast.parse(sanitize_variable_names(expression, {}, aliases), mode="eval")))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    owners = (node.value for node in nodes if isinstance(node, ast.Attribute))
    modules = {node for node in owners if isinstance(node, ast.Name) and node.id in ("np", "contr")}
    for node in nodes:
        if isinstance(node, ast.Name) and node not in modules:
            name = aliases.get(node.id, node.id)
            if node in called and name not in FUNCTIONS:
                raise unknown("function", name, TRANSFORMS)
            if node not in called and (name not in FUNCTIONS or matches(columns, name)):
                yield name
