"""Large samples are taken a block of rows at a time.

Arithmetic on whole columns of a million rows waits for main memory at every step. A block's intermediate
results stay in the processor's cache, so a row costs the same in a large sample as in a small one.
"""

from math import ceil

import numpy as np

ROWS = 16_384  # in a block

# The C allocator hands freed memory back to the system, and is slow to get it again for the next block,
# until it has once seen a large array freed. This one is never touched, so it takes no real memory.
np.empty(30_000_000, dtype=np.uint8)


def of_rows(rows: int) -> list[slice]:
    """Consecutive slices that cover this many rows."""
    return of_groups(rows, rows)


def of_groups(groups: int, rows: int) -> list[slice]:
    """Consecutive slices of whole groups, which have this many rows in all.

    >>> of_groups(5, rows=2 * ROWS)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    if rows <= ROWS:
        return [slice(0, groups)]
    size = ceil(groups / ceil(rows / ROWS))
    return [slice(start, min(start + size, groups)) for start in range(0, groups, size)]
