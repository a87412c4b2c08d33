"""One row for every seed, and the summaries that figures and claims read."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bnnexp.experiments.iris_depth.compute import fit_batch
from bnnexp.experiments.iris_depth.config import Config
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Results

CELL = ["preset", "split", "depth"]
# A fit that has lost one of the three classes is right on at most 67 of the 100 training rows.
COLLAPSED_BELOW = 0.75


def summarize(seeds: pd.DataFrame) -> pd.DataFrame:
    """The test cross-entropy of the best tenth under each ranking, and of all seeds that did not fail."""
    rows = []
    for cell, group in seeds.groupby([*CELL, "posterior"], sort=False):
        finite, tenth = group[~group.failed], math.ceil(len(group) / 10)
        chosen = {
            "test": finite.nsmallest(tenth, "test_cross_entropy"),
            "elbo": finite.nlargest(tenth, "elbo"),
            "all": finite,
        }
        for ranking, kept in chosen.items():
            loss = kept.test_cross_entropy
            counts = len(kept), kept.collapsed.sum(), group.failed.sum()
            rows.append((*cell, ranking, loss.mean(), loss.sem(), *counts))
    measures = ["test_cross_entropy", "standard_error", "kept", "collapsed", "failed"]
    return pd.DataFrame(rows, columns=[*CELL, "posterior", "ranking", *measures])


def elbo_gains(seeds: pd.DataFrame) -> pd.DataFrame:
    """What full covariance gains over mean-field, averaged over the inits where both fits are sound."""
    rows = []
    for cell, group in seeds.groupby(CELL, sort=False):
        sound = group[~group.failed & ~group.collapsed].set_index("init")
        full, meanfield = (
            sound.loc[sound.posterior == posterior, ["log_likelihood", "kl_to_prior"]]
            for posterior in ("full", "meanfield")
        )
        change = (full - meanfield).dropna()
        likelihood, kl = change.log_likelihood.mean(), -change.kl_to_prior.mean()
        rows.append((*cell, len(change), likelihood + kl, likelihood, kl))
    return pd.DataFrame(rows, columns=[*CELL, "pairs", "gain", "from_log_likelihood", "from_kl"])


def _seeds(results: Results) -> Iterator[TableRows]:
    for batch, arrays in results.of(fit_batch):
        labels = {name: getattr(batch, name) for name in (*CELL, "posterior")}
        yield "cross_entropy", pd.DataFrame({**labels, "init": batch.inits, **arrays})


def make_tables(config: Config, results: Results) -> Tables:
    seeds = collect(_seeds(results))["cross_entropy"]
    seeds["elbo"] = seeds.log_likelihood - seeds.kl_to_prior
    seeds["collapsed"] = seeds.train_accuracy < COLLAPSED_BELOW
    seeds = seeds.astype(dict.fromkeys(seeds.select_dtypes(float), np.float32))
    return {"cross_entropy": seeds, "summary": summarize(seeds), "elbo_gain": elbo_gains(seeds)}
