import numpy as np
import pytest

from bnnexp.data.dataset.bounds import plain_bounds

ROWS = 400
CASES = {
    "clipped percentages": (lambda rng: rng.normal(75, 20, ROWS).clip(0, 100), (0, 100)),
    "percentages": (lambda rng: 100 * rng.beta(4, 1.2, ROWS), (0, 100)),
    "fractions": (lambda rng: rng.beta(2, 3, ROWS), (0, 1)),
    "fractions near 1": (lambda rng: rng.beta(40, 1, ROWS), (0, 1)),
    "stars": (lambda rng: rng.choice([1, 2, 3, 4, 5], ROWS, p=[0.1, 0.1, 0.2, 0.4, 0.2]), (1, 5)),
    "agreement": (lambda rng: rng.integers(-2, 3, ROWS), (-2, 2)),
    "counts": (lambda rng: rng.poisson(1.0, ROWS), (0, None)),
    "often zero": (lambda rng: rng.normal(0, 300, ROWS).clip(0), (0, None)),
    "skewed": (lambda rng: rng.lognormal(6, 1, ROWS), (0, None)),
    "happens to lie below 100": (lambda rng: rng.normal(55, 8, ROWS), (None, None)),
    "happens to lie below 1": (lambda rng: rng.normal(0.3, 0.03, ROWS), (None, None)),
    "of both signs": (lambda rng: rng.uniform(-1, 1, ROWS), (None, None)),
    "constant": (lambda _: np.ones(ROWS), (None, None)),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("make", "expected"), CASES.values(), ids=list(CASES))
def test_a_target_gets_the_bounds_that_it_plainly_has_and_no_others(make, expected, seed):
    rng = np.random.default_rng(seed)
    assert plain_bounds(make(rng).astype(float)) == expected
