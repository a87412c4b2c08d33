"""Runs the built-in methods and the examples on the benchmark, and replaces their published results.

python -m benchmarks.leaderboard suite=small, with any other keys of the experiment, such as data.dir. With
method, only those methods run.
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from benchmarks.tuning import EXAMPLES, tuned_examples
from bnnexp.cli.requests import single_config
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.entries import entries
from bnnexp.experiments.benchmark.published import publish

RESULTS = Path("outputs/benchmark/latest/tables/results.csv")


def _with_examples(keys: Sequence[str]) -> dict[str, list[str]]:
    """The keys that run every method, by problem."""
    methods = ",".join(["all", "prior", *(own.code for own in EXAMPLES.values())])
    shared = [f"method=[{methods}]", *(f"labels.{name}={own.label}" for name, own in EXAMPLES.items())]
    return {
        problem: [
            *shared,
            *(f"args.{name}.{key}={value}" for name, own in tuned.items() for key, value in own.items()),
        ]
        for problem, tuned in tuned_examples(entries(single_config("benchmark", *keys))).items()
    }


def main(*keys: str) -> None:
    config = single_config("benchmark", *keys)
    others = [key for key in keys if not key.startswith(("suite=", "problem="))]
    for problem, own in (
        {name: [] for name in config.problems} if config.method else _with_examples(keys)
    ).items():
        words = [f"problem={problem}", "published=false", *own, *others]
        subprocess.run([sys.executable, "-m", "bnnexp", "experiment=benchmark", *words], check=True)
        publish(pd.read_csv(RESULTS, dtype={"checksum": str}))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except UserError as error:
        sys.exit(str(error))
