"""The examples' settings on a benchmark problem, chosen by the loss on a third of its training rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from bnnexp.comparison.assessment import Assessment
from bnnexp.comparison.cells import Cell
from bnnexp.comparison.own_methods import OwnFunction
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.entries import Entry
from bnnexp.fitting.keys import FitSettings
from bnnexp.fitting.prepared import prepare
from bnnexp.runner.unit import computed
from bnnexp.runner.user_code import UserCode


class Example(NamedTuple):
    label: str
    code: str
    values: dict[str, list[float]]  # to try; the first of each is where the search starts


EXAMPLES = {
    "dropout": Example(
        "tuned MC dropout",
        "examples/dropout.py:dropout",
        {"step": [0.02, 0.002], "rate": [0.1, 0.003, 0.02, 0.3]},
    ),
    "swag": Example(
        "tuned SWAG", "examples/swag.py:swag", {"step": [0.02, 0.002], "rate": [0.05, 0.002, 0.01, 0.25]}
    ),
    "ivon": Example(
        "tuned IVON", "examples/ivon_opt.py:ivon", {"rate": [0.1, 0.02, 0.5], "hessian": [1.0, 0.1, 30.0]}
    ),
}


def validation_cell(entry: Entry) -> Cell:
    """It has only the training rows of the first split, and no reference."""
    split = entry.splits[0]
    held, kept = np.split(
        np.random.default_rng(0).permutation(split.data.train), [len(split.data.train) // 3]
    )
    data = replace(split.data, train=kept, test=held)
    fit = prepare(FitSettings.model_validate({**entry.keys, "method": "nuts"}), data, entry.network)
    return Cell({}, 0, replace(split, data=data, away=held[:1, :-1]), fit, 0, (), has_reference=False)


def _loss(cell: Cell, code: str, arguments: dict[str, Any]) -> float:
    function = OwnFunction(UserCode.read("method", code), tuple(arguments.items()))
    [unit] = replace(cell, own_methods={"tried": function}).units.values()
    try:
        return float(
            Assessment.load(cell.fit.target.model, computed(unit, ())).predictions["data"].nll.mean()
        )
    except UserError:  # it diverged
        return np.inf


def _tuned(cell: Cell, example: Example) -> dict[str, float]:
    """One argument after the other."""
    best = {name: values[0] for name, values in example.values.items()}
    least = _loss(cell, example.code, best)
    for name, values in example.values.items():
        for value in values[1:]:
            if (loss := _loss(cell, example.code, best | {name: value})) < least:
                best, least = best | {name: value}, loss
    return best


def tuned_examples(entries: list[Entry]) -> dict[str, dict[str, dict[str, float]]]:
    """The arguments of each example, by problem."""
    cells = [validation_cell(entry) for entry in entries]
    found = iter(Parallel(-1)(delayed(_tuned)(cell, own) for cell in cells for own in EXAMPLES.values()))
    return {entry.name: {name: next(found) for name in EXAMPLES} for entry in entries}
