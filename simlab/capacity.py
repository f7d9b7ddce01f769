"""How much simlab takes on. Each limit lies well above real use and is checked before memory is taken."""

from simlab.errors import InputError

LIMITS = {
    "rows": 50_000_000,
    "columns": 100_000,
    "bytes in a file": 4_000_000_000,
    "factor levels": 1_000,
    "parameters": 2_000,
    "covariate values": 1_000_000_000,  # rows times columns: 8 GB
    "person-periods": 50_000_000,
    "mass points": 50,
    "grid cells": 100_000,
    "replications": 100_000_000,  # over all cells
}


def check_capacity(what: str, count: float, remedy: str = "") -> None:
    """Refuse `count` of `what` if that is past the limit."""
    if count > LIMITS[what]:
        message = f"Too many {what}: {count:,.0f}, and the limit is {LIMITS[what]:,}. {remedy}"
        raise InputError(message.strip())
