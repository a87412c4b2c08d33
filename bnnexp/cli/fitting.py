"""The arguments and the help of `bnnexp fit` and `bnnexp predict`."""

from pathlib import Path
from typing import Any

from bnnexp.cli.compose import validated
from bnnexp.cli.help import by_need, key_lines
from bnnexp.cli.keys import defaults_of, keys_of
from bnnexp.cli.overrides import check_code_is_typed, split, suggestion, values_of
from bnnexp.cli.user_config import UserConfig
from bnnexp.errors import UserError
from bnnexp.fitting.keys import FitKeys, PredictKeys
from bnnexp.paths import typed_path
from bnnexp.runner.settings import Group

FIT = "bnnexp fit data.path=TABLE [key=value ...] [--config FILE] --to MODEL.npz"
PREDICT = "bnnexp predict MODEL.npz TABLE [key=value ...] [--config FILE] [--to FILE.csv]"
COMMANDS: dict[str, tuple[str, type[Group], str]] = {
    "fit": (FIT, FitKeys, "Fits one method to all rows of a table, and saves the model."),
    "predict": (PREDICT, PredictKeys, "Writes a saved model's predictions for the rows of a table, as CSV."),
}


def help_of(command: str) -> str:
    usage, schema, summary = COMMANDS[command]
    keys = keys_of(schema)
    lines = {name: key_lines(name, keys[name], value) for name, value in defaults_of(schema).items()}
    return "\n\n".join([usage, summary, by_need(schema, lines)])


def _given(command: str, schema: type[Group], words: list[str], file: UserConfig) -> dict[str, Any]:
    """The keys that the user set: those of the command line over those of the file."""
    keys, texts, given = keys_of(schema), split(words), {}
    for name in file.values | texts:
        if name not in keys:
            where = "" if name in texts else ", which is in the config file"
            hint = suggestion(name, list(keys))
            raise UserError(
                f"bnnexp {command} has no key {name!r}{where}{hint}\nSee bnnexp {command} --help."
            )
        key = keys[name]
        several = "," in texts[name] if name in texts else isinstance(file.values[name], list)
        one_list = key.sequence and texts.get(name, "[]").count("[") == 1
        if several and not (one_list or key.as_typed(texts.get(name))):
            raise UserError(f"{name} takes one value here; experiment=meanfield_cost compares several")
        [given[name]] = values_of(name, key, texts[name], False) if name in texts else [file.value(name, key)]
        check_code_is_typed(name, key, [given[name]], texts)
    return given


def fit(words: list[str], file: UserConfig, to: Path | None) -> int:
    if to is None or not all("=" in word for word in words):
        raise UserError(f"write it as: {FIT}")
    keys = validated(FitKeys, defaults_of(FitKeys) | _given("fit", FitKeys, words, file))
    from bnnexp.commands.fit import fit

    return fit(keys, to)


def predict(words: list[str], file: UserConfig, to: Path | None) -> int:
    if len(words) < 2 or not all("=" in word for word in words[2:]):
        raise UserError(f"write it as: {PREDICT}")
    keys = validated(PredictKeys, defaults_of(PredictKeys) | _given("predict", PredictKeys, words[2:], file))
    from bnnexp.commands.predict import predict

    return predict(typed_path(words[0]), typed_path(words[1]), keys, to)
