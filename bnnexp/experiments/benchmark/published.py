"""The published results, which `python -m benchmarks.leaderboard` makes."""

import pandas as pd

from bnnexp.experiments.benchmark import stored
from bnnexp.experiments.benchmark.suites import NAMED
from bnnexp.inference.methods import REFERENCE
from bnnexp.runner.tables import without

FILE = "results.csv"
TEXT = ("problem", "checksum", "method", "label", "arguments", "machine", "reason_code", "reason")


def published_results() -> pd.DataFrame:
    """With the columns of `tables/results.csv` that are a method's own."""
    table = pd.read_csv(stored.FOLDER / FILE, dtype=dict.fromkeys(TEXT, str))
    return table.fillna(dict.fromkeys(TEXT, "")).assign(published=True)


def not_rerun(published: pd.DataFrame, ran: pd.DataFrame) -> pd.DataFrame:
    """A method that was run on a problem takes the place of its published rows there."""
    return without(published, ran, ["problem", "method"])


def publish(results: pd.DataFrame) -> None:
    """Adds a run's `tables/results.csv` to the published rows, and drops those of other rows or models."""
    earlier, new = published_results(), results[results.method != REFERENCE]
    outdated = earlier.problem.isin(new.problem) & ~earlier.checksum.isin(new.checksum)
    table = pd.concat([own for own in (not_rerun(earlier[~outdated], new), new) if len(own)])
    table = table.sort_values("problem", key=lambda names: names.map(NAMED.index), kind="stable")
    table = table.drop(columns=["version", "published", "budget"])
    table.to_csv(stored.FOLDER / FILE, index=False, float_format="%.5g")
