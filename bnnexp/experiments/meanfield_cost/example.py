"""The table of a run without `data.path`."""

import numpy as np

from bnnexp.data.table.reader import Table, parse_table

ROWS, NOISE = 250, 0.25


def two_moons() -> Table:
    """It is the same for every `seed`."""
    rng = np.random.default_rng(0)
    lower = np.arange(ROWS) % 2 == 1
    angle = rng.uniform(0, np.pi, ROWS)
    points = np.column_stack([np.cos(angle), np.sin(angle)])
    points[lower] = [1.0, 0.5] - points[lower]
    points += rng.normal(0, NOISE, points.shape)
    rows = (
        f"{a:.4f},{b:.4f},{'lower' if low else 'upper'}\n" for (a, b), low in zip(points, lower, strict=True)
    )
    return parse_table("two_moons.csv", ("x1,x2,moon\n" + "".join(rows)).encode())
