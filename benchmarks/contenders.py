"""The default model and its peers. Each imports its library only when it is chosen."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from benchmarks.tables import Floats


class Predicted(NamedTuple):
    """For each test row. A contender that gives only a mean has NaN for the rest."""

    mean: Floats
    sd: Floats
    log_density: Floats
    covered: Floats  # whether its 90% interval holds it


def _filled(train: Floats, test: Floats) -> list[Floats]:
    """A blank takes its column's median, and is marked in a further column."""
    gapped, medians = np.isnan(train).any(axis=0), np.nanmedian(train, axis=0)
    return [
        np.hstack([np.isnan(rows[:, gapped]), np.where(np.isnan(rows), medians, rows)])
        for rows in (train, test)
    ]


def _scaled(train: Floats, test: Floats) -> tuple[Floats, Floats, float, float]:
    """The standardised training rows and test features, and the target's centre and scale."""
    train, test = _filled(train, test)
    centre, scale = train.mean(axis=0), train.std(axis=0)
    return (train - centre) / scale, ((test - centre) / scale)[:, :-1], centre[-1], scale[-1]


def _of_normals(means: Floats, sds: Floats, y: Floats) -> Predicted:
    """An even mixture of them, (draws, rows)."""
    draws = stats.norm(means, sds)
    log_density = special.logsumexp(draws.logpdf(y), axis=0) - np.log(len(means))
    sd = np.sqrt(means.var(axis=0) + np.mean(sds**2, axis=0))
    return Predicted(means.mean(axis=0), sd, log_density, np.abs(draws.cdf(y).mean(axis=0) - 0.5) <= 0.45)


def ours(train: Floats, test: Floats) -> Predicted:
    from bnnexp import BayesianRegressor

    model, x, y = BayesianRegressor().fit(train[:, :-1], train[:, -1]), test[:, :-1], test[:, -1]
    low, high = model.predict_quantiles(x, [0.05, 0.95]).T
    mean, sd = model.predict(x, return_std=True)
    return Predicted(mean, sd, model.log_density(x, y), (low <= y) & (y <= high))


def gaussian_process(train: Floats, test: Floats) -> Predicted:
    """Exact, with a length scale for each input and a noise, which maximise the marginal likelihood."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    rows, x, centre, scale = _scaled(train, test)
    lengths = kernels.RBF(np.full(x.shape[1], np.sqrt(x.shape[1])), (1e-2, 1e3))
    model = GaussianProcessRegressor(kernels.ConstantKernel() * lengths + kernels.WhiteKernel(0.1))
    mean, sd = model.fit(rows[:, :-1], rows[:, -1]).predict(x, return_std=True)
    return _of_normals(centre + scale * mean[None], scale * sd[None], test[:, -1])


def ngboost(train: Floats, test: Floats) -> Predicted:
    """As in its paper, a fifth of the rows choose among up to 2,000 trees, and all rows then fit so many."""
    from ngboost import NGBRegressor

    (rows, x, centre, scale), settings = _scaled(train, test), {"verbose": False, "random_state": 0}
    held, kept = np.split(np.random.default_rng(0).permutation(rows), [len(rows) // 5])
    trial = NGBRegressor(n_estimators=2000, **settings)
    trial.fit(kept[:, :-1], kept[:, -1], held[:, :-1], held[:, -1], early_stopping_rounds=50)
    model = NGBRegressor(n_estimators=trial.best_val_loss_itr + 1, **settings).fit(rows[:, :-1], rows[:, -1])
    found = model.pred_dist(x).params
    return _of_normals(centre + scale * found["loc"][None], scale * found["scale"][None], test[:, -1])


def bde(train: Floats, test: Floats) -> Predicted:
    """With the settings of its README."""
    os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
    from bde import BdeRegressor

    rows, x, centre, scale = _scaled(train, test)
    model = BdeRegressor(
        hidden_layers=[16, 16], n_members=8, seed=0, epochs=200, validation_split=0.15, lr=1e-3,
        weight_decay=1e-4, warmup_steps=5000, n_samples=2000, n_thinning=2, patience=10,
    )  # fmt: skip
    raw = np.asarray(model.fit(rows[:, :-1], rows[:, -1:]).predict(x, raw=True), dtype=float)
    mean, spread = raw.reshape(-1, *raw.shape[2:]).transpose(2, 0, 1)
    return _of_normals(centre + scale * mean, scale * (np.logaddexp(spread, 0) + 1e-6), test[:, -1])


def boosted_trees(train: Floats, test: Floats) -> Predicted:
    """scikit-learn's `HistGradientBoostingRegressor` at its defaults, as a peer for the mean."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    model = HistGradientBoostingRegressor(random_state=0).fit(train[:, :-1], train[:, -1])
    unknown = np.full(len(test), np.nan)
    return Predicted(model.predict(test[:, :-1]), unknown, unknown, unknown)


CONTENDERS: dict[str, Callable[[Floats, Floats], Predicted]] = {
    "bnnexp": ours,
    "exact GP": gaussian_process,
    "NGBoost": ngboost,
    "bde": bde,
    "boosted trees": boosted_trees,
}
