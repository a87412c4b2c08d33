"""The table that a run without `data.path` reads."""

import numpy as np

ROWS = 250
NOISE = 0.25


def two_moons() -> bytes:
    """Two noisy, interleaved half circles, as a CSV file that is the same for every `seed`."""
    rng = np.random.default_rng(0)
    lower = np.arange(ROWS) % 2 == 1
    angle = rng.uniform(0, np.pi, ROWS)
    points = np.column_stack([np.cos(angle), np.sin(angle)])
    points[lower] = [1.0, 0.5] - points[lower]
    points += rng.normal(0, NOISE, points.shape)
    rows = (
        f"{a:.4f},{b:.4f},{'lower' if low else 'upper'}\n" for (a, b), low in zip(points, lower, strict=True)
    )
    return ("x1,x2,moon\n" + "".join(rows)).encode()
