"""The list of experiments, and the help of each."""

import json
import textwrap
from itertools import chain
from typing import Any

from bnnexp.cli.compose import BUDGETS, resolve
from bnnexp.cli.keys import Key, keys_of, values_in
from bnnexp.runner.experiment import Experiment, experiments
from bnnexp.runner.settings import Group, Settings
from bnnexp.runner.table_keys import TableKeys

USAGE = """\
bnnexp runs experiments on Bayesian neural networks.

  bnnexp experiment=NAME [key=value ...]        run one; 'key=[1,2]' gives a list
  bnnexp experiment=NAME key=1,2 --multirun     a sweep, merged into one run folder
  bnnexp experiment=NAME --help                 its keys, their defaults and meanings
  bnnexp report DIR                             redraw a run's figures and report from its tables
  bnnexp report DIR1 DIR2 --to DIR              compare runs in one figure and one table
  bnnexp fit data.path=TABLE --to MODEL.npz     fit one method to a table; --help gives its keys
  bnnexp predict MODEL.npz TABLE                a saved model's predictions, as CSV

  --out DIR          where the run folders go (default ./outputs)
  --config FILE      take keys from a YAML file, such as a run's config.yaml
  --config-dir DIR   a folder with your own experiment/NAME.yaml or config.yaml
  --config-name NAME the file in that folder to read in place of config.yaml
  --multirun, -m     sweep; add hydra/launcher=joblib or submitit_slurm to launch its jobs
  --version, --help

With report, for figures in your own paper:
  --style STYLE      one of matplotlib's styles, or a style's file; font.size sets all text
  --width INCHES     each figure's width; its text keeps its size
  --no-stamp         leave out the budget below each figure
  --to DIR           put the figures and the table of verdicts there, and leave the run folder as it is
"""


def listing() -> str:
    known = experiments().values()
    left_out = ", ".join(e.name for e in known if not e.schema.in_all)
    only = [f" It runs {e.name} only at budget={own[0]}." for e in known if len(own := e.schema.in_all) == 1]
    lines = [f"  {e.name:<16}{e.summary}" for e in known]
    lines.append(f"  {'all':<16}Every experiment but {left_out}.{''.join(only)}")
    return "\n".join(["Experiments (bnnexp experiment=NAME, with --help for its keys):", *lines])


def _shown(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")).replace('"', "")


def key_lines(name: str, key: Key, default: Any, remark: str = "") -> list[str]:
    unnamed = any(str(choice) not in key.description for choice in key.choices)
    meaning = key.description + (f" [{', '.join(map(str, key.choices))}]" if unnamed else "")
    wrapped = textwrap.wrap(meaning, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return [f"  {name.removesuffix('.name')}={_shown(default)}{remark}", *wrapped]


def by_need(schema: type[Group], lines: dict[str, list[str]]) -> str:
    """Each key's lines, under a heading that says who needs it."""
    reading = {*TableKeys.model_fields, "case", "na"}
    for_files = [name for name in lines if name.partition(".")[2] in reading]
    sections = {
        "The keys that most users need, with their defaults:": schema.leading,
        "Further keys:": [name for name in lines if name not in (*schema.leading, *for_files)],
        "If a file can be read in two ways, a message names one of these:": for_files,
    }
    return "\n\n".join(
        "\n".join([heading, *(line for name in names for line in lines[name])])
        for heading, names in sections.items()
        if names
    )


def _experiment_lines(experiment: Experiment, common: bool) -> dict[str, list[str]]:
    defaults = {b: values_in(resolve(experiment, {"budget": b})) for b in BUDGETS}
    lines = {}
    for name, key in keys_of(experiment.schema).items():
        if (name in Settings.model_fields) == common:
            quick = defaults["quick"][name]
            others = [f"{b}: {_shown(d[name])}" for b, d in defaults.items() if d[name] != quick]
            by_budget = f"   ({'; '.join(others)})" if others and name != "budget" else ""
            lines[name] = key_lines(name, key, quick, by_budget)
    return lines


def common_keys() -> str:
    lines = _experiment_lines(next(iter(experiments().values())), True)
    return "\n".join(["Keys of every experiment:", *chain(*lines.values())])


def experiment_help(experiment: Experiment) -> str:
    start = (
        f"{experiment.name}: {experiment.summary}\nDefaults are budget=quick's; the others' are in brackets."
    )
    return "\n\n".join(
        [start, by_need(experiment.schema, _experiment_lines(experiment, False)), common_keys()]
    )
