"""The arguments and the help of `bnnexp fit` and `bnnexp predict`."""

from pathlib import Path
from typing import Any

from bnnexp.cli.compose import G, validated
from bnnexp.cli.help import key_lines
from bnnexp.cli.keys import keys_of
from bnnexp.cli.overrides import split, suggestion, typed_path, values_of
from bnnexp.errors import UserError
from bnnexp.models.keys import DEFAULTS, FitKeys, PredictKeys
from bnnexp.runner.settings import Group

FIT = "bnnexp fit data.path=TABLE [key=value ...] --to MODEL.npz"
PREDICT = "bnnexp predict MODEL.npz TABLE [key=value ...] [--to FILE.csv]"
COMMANDS: dict[str, tuple[str, type[Group], str]] = {
    "fit": (FIT, FitKeys, "Fits one method to all rows of a table, and saves the model."),
    "predict": (PREDICT, PredictKeys, "Writes a saved model's predictions for the rows of a table, as CSV."),
}


def _defaults(schema: type[Group]) -> dict[str, Any]:
    return {name: (DEFAULTS | {"data.standardize": True}).get(name) for name in keys_of(schema)}


def help_of(command: str) -> str:
    usage, schema, summary = COMMANDS[command]
    keys = keys_of(schema)
    lines = [line for name, value in _defaults(schema).items() for line in key_lines(name, keys[name], value)]
    return "\n".join([usage, "", summary, "", "Its keys, with their defaults:", *lines])


def _keys(command: str, schema: type[G], texts: dict[str, str]) -> G:
    keys, values = keys_of(schema), _defaults(schema)
    for name, text in texts.items():
        if name not in keys:
            hint = suggestion(name, list(keys))
            raise UserError(f"bnnexp {command} has no key {name!r}{hint}\nSee bnnexp {command} --help.")
        if not keys[name].text and "," in text:
            raise UserError(f"{name} takes one value here; experiment=meanfield_cost compares several")
        [values[name]] = values_of(name, keys[name], text, multirun=False)
    return validated(schema, values)


def fit(words: list[str], to: Path | None) -> int:
    if to is None or not all("=" in word for word in words):
        raise UserError(f"write it as: {FIT}")
    texts = split(words)
    keys = _keys("fit", FitKeys, texts)
    from bnnexp.commands.fit import fit

    return fit(keys, "noise" in texts, to)


def predict(words: list[str], to: Path | None) -> int:
    if len(words) < 2 or not all("=" in word for word in words[2:]):
        raise UserError(f"write it as: {PREDICT}")
    keys = _keys("predict", PredictKeys, split(words[2:]))
    from bnnexp.commands.predict import predict

    return predict(typed_path(words[0]), typed_path(words[1]), keys, to)
