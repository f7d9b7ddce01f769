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
    if len(wrong := np.flatnonzero(ordered[1:] < ordered[:-1])):
        # Numbers that differ only in their last bits stand together, in runs that are now sorted again.
        bits = ordered.view(np.int64)
        runs = np.unique(bits[wrong] & ~last_bits)
        first, end = bits.searchsorted(runs), bits.searchsorted(runs | last_bits, "right")
        lengths = end - first
        unsure = np.arange(lengths.sum()) + np.repeat(end - lengths.cumsum(), lengths)
        settled = unsure[ordered[unsure].argsort(kind="stable")]
        order[unsure], ordered[unsure] = order[settled], ordered[settled]
    return order, ordered
