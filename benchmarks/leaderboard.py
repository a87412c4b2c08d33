"""Runs the built-in methods and the examples on the benchmark, and replaces their published results.

python -m benchmarks.leaderboard suite=small, with any other keys of the experiment, such as data.dir
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from benchmarks.tuning import EXAMPLES, tuned_examples
from bnnexp.cli.requests import single_config
from bnnexp.experiments.benchmark.entries import entries
from bnnexp.experiments.benchmark.published import publish

RESULTS = Path("outputs/benchmark/latest/tables/results.csv")


def main(*keys: str) -> None:
    others = [key for key in keys if not key.startswith(("suite=", "problem="))]
    methods = ",".join(["all", "prior", *(own.code for own in EXAMPLES.values())])
    labels = [f"labels.{name}={own.label}" for name, own in EXAMPLES.items()]
    for problem, tuned in tuned_examples(entries(single_config("benchmark", *keys))).items():
        arguments = [
            f"args.{name}.{key}={value}" for name, own in tuned.items() for key, value in own.items()
        ]
        words = [f"problem={problem}", f"method=[{methods}]", "published=false", *labels, *arguments, *others]
        subprocess.run([sys.executable, "-m", "bnnexp", "experiment=benchmark", *words], check=True)
        publish(pd.read_csv(RESULTS))


if __name__ == "__main__":
    main(*sys.argv[1:])
