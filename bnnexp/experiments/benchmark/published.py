"""The published results, which `python -m benchmarks.leaderboard` makes."""

import pandas as pd

from bnnexp.experiments.benchmark import stored
from bnnexp.experiments.benchmark.suites import NAMED
from bnnexp.inference.methods import REFERENCE

FILE = "results.csv"
TEXT = ("problem", "checksum", "method", "label", "arguments", "machine", "reason_code", "reason")


def published_results() -> pd.DataFrame:
    """With the columns of `tables/results.csv` that are a method's own."""
    table = pd.read_csv(stored.FOLDER / FILE, dtype=dict.fromkeys(TEXT, str))
    return table.fillna(dict.fromkeys(TEXT, "")).assign(published=True)


def publish(results: pd.DataFrame) -> None:
    """Puts a run's `tables/results.csv` in the place of the published rows of its problems."""
    earlier, new = published_results(), results[results.method != REFERENCE]
    table = pd.concat([own for own in (earlier[~earlier.problem.isin(new.problem)], new) if len(own)])
    table = table.sort_values("problem", key=lambda names: names.map(NAMED.index), kind="stable")
    table = table.drop(columns=["version", "published", "budget"])
    table.to_csv(stored.FOLDER / FILE, index=False, float_format="%.5g")
