"""Sums of powers and cross-products by group, from which each group's moments follow."""

from __future__ import annotations

from fasteval.kernels.jit import In, Out, kernel


@kernel
def sum_products(groups: In, rows: In, sums: Out) -> None:
    """Add each row to its group's square of `sums`.

    The square has two more lines than a row has values: the values' sums and then the count, and their fourth powers.
    """
    width = rows.shape[1]
    for row in range(len(groups)):
        own = sums[groups[row]]
        own[width, width] += 1
        for first in range(width):
            value = rows[row, first]
            own[width, first] += value
            own[width + 1, first] += (value * value) ** 2
            for second in range(width):
                own[first, second] += value * rows[row, second]
