import warnings

import numpy as np
import pandas as pd
import pytest

import bnnexp


@pytest.fixture(scope="session")
def homes():
    """X with text columns and gaps, and y = 100 + 2 area + 30 in Oslo, with a noise of 1."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {"area": rng.uniform(20, 80, 90).round(1), "town": np.resize(["Oslo", "Bergen", "=Ås"], 90)}
    )
    y = 100 + 2 * x.area + 30 * (x.town == "Oslo") + rng.normal(size=90)
    x = x.assign(lift=rng.random(90) < 0.5, floor=pd.array(rng.integers(1, 5, 90), dtype="Int64"))
    x.loc[3, "floor"], x.loc[4, "town"] = None, None
    return x, y.round(2)


@pytest.fixture(scope="session")
def regressor(homes):
    with warnings.catch_warnings(action="ignore"):
        return bnnexp.BayesianRegressor(depth=0, noise=None, chains=2, gradients=60_000).fit(*homes)
