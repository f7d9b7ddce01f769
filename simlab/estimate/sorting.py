"""The order of many positive numbers, about twice as fast as argsort finds it.

Sorting plain integers is much quicker than sorting positions by the numbers that they point to. The bits of
a positive float, read as an integer, rise with it. So write each number's position over its last bits, sort
those integers, and read the positions back.
"""

import numpy as np

FEW = 2000  # below this, the extra steps cost more than they save


def ascending(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions that put `values` in order, and the values in that order."""
    if len(values) < FEW:
        order = values.argsort()
        return order, values.take(order)
    last_bits = (1 << len(values).bit_length()) - 1
    order = values.view(np.int64) & ~last_bits
    order |= np.arange(len(values))
    order.sort()
    order &= last_bits
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():  # some differ only in their last bits, and are sorted again
        bits = ordered.view(np.int64)
        alike = (bits[1:] ^ bits[:-1]) <= last_bits
        unsure = np.flatnonzero(np.append(alike, False) | np.append(False, alike))
        settled = unsure[ordered[unsure].argsort(kind="stable")]
        order[unsure], ordered[unsure] = order[settled], ordered[settled]
    return order, ordered
