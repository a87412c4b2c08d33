"""Composing the built-in configs with Hydra, and checking the result against an experiment's schema."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from hydra import compose, initialize_config_dir
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from bnnexp.cli.config_limits import MAX_REFERENCES
from bnnexp.cli.keys import Key, defaults_of, keys_of, nest
from bnnexp.errors import UserError
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.settings import BudgetName, Group, Settings, flatten

G = TypeVar("G", bound=Group)

BUDGETS: tuple[str, ...] = get_args(BudgetName)
_PACKAGE = Path(__file__).resolve().parents[1]
# An installed wheel carries conf/ inside the package; a checkout has it at the top level.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def _by_budget(*values: Any, _root_: DictConfig) -> Any:
    return values[BUDGETS.index(_root_.budget)]


def _by_preset(values: Mapping[str, Any], *, _root_: DictConfig) -> Any:
    """An unknown preset takes the first value, and is then refused by the schema, which names the choices."""
    return values.get(str(_root_.preset), next(iter(values.values())))


@cache
def _built_in(name: str) -> dict[str, Any]:
    OmegaConf.register_new_resolver("by_budget", _by_budget, replace=True)
    OmegaConf.register_new_resolver("by_preset", _by_preset, replace=True)
    with initialize_config_dir(str(CONF), version_base="1.3"):
        composed = compose("config", [f"experiment={name}"])
    values = flatten(OmegaConf.to_container(composed))  # type: ignore[arg-type]
    del values["experiment"]
    return values


def budget_keys(experiment: Experiment) -> set[str]:
    """The keys whose defaults follow the budget."""
    return {name for name, value in _built_in(experiment.name).items() if "${by_budget:" in str(value)}


def _as_whole(value: Any) -> Any:
    """1e6 -> 1000000, also within a list. Beyond 2**53 a float is no longer the number that was typed."""
    if isinstance(value, list | tuple):
        return [_as_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


def _explain(error: ValidationError, values: Mapping[str, Any], keys: Mapping[str, Key]) -> str:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "must be")
    message = message.replace("a valid integer", "a whole number").replace("a valid boolean", "true or false")
    message = (
        message.replace("a valid tuple", "a list").replace("a valid ", "a ").replace("Tuple", "the list")
    )
    path = [str(part) for part in problem["loc"]]
    name = next((n for n in (".".join(path[:end]) for end in range(len(path), 0, -1)) if n in keys), None)
    if name is None:
        return message
    if keys[name].sequence and problem["type"] in ("missing", "too_short", "too_long", "tuple_type"):
        return (
            f"{name}={values[name]!r}: must be a list of the right length\n{name}: {keys[name].description}"
        )
    if (
        problem["type"] == "int_type"
        and isinstance(problem["input"], float)
        and problem["input"].is_integer()
    ):
        message = "too large to be exact in this notation; write out its digits"
    return f"{name}={problem['input']!r}: {message}"


def resolve(experiment: Experiment, given: Mapping[str, Any]) -> Settings:
    """The experiment's defaults for the budget, under the given values."""
    keys = keys_of(experiment.schema, given)
    values = defaults_of(experiment.schema) | _built_in(experiment.name)
    values |= experiment.schema.defaults_given(given) | dict(given)
    if values["budget"] not in BUDGETS:
        raise UserError(f"budget={values['budget']!r}: must be one of {', '.join(BUDGETS)}")
    for name, value in given.items():
        if isinstance(value, dict):
            raise UserError(f"{name} takes a value or a list, not {value}")
    # The user's text never meets OmegaConf, which would read ${...} in it as an interpolation.
    texts = {name: value for name, value in given.items() if keys[name].as_typed(value)}
    # References to references multiply, as YAML's aliases do.
    others = str([value for name, value in given.items() if name not in texts])
    if others.count("${") - others.count("${by_budget:") > MAX_REFERENCES:
        raise UserError(f"over the limit of {MAX_REFERENCES} references (${{...}}); write their values out")
    try:
        tree = OmegaConf.create(nest(values | dict.fromkeys(texts)))
        values = flatten(OmegaConf.to_container(tree, resolve=True)) | texts  # type: ignore[arg-type]
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise UserError("a ${...} is nested too deeply; write its value out") from None
    return validated(experiment.schema, values)


def validated(schema: type[G], values: Mapping[str, Any]) -> G:
    """From a value for each dotted key."""
    keys = keys_of(schema, values)
    values = {
        name: _as_whole(value) if name in keys and keys[name].whole else value
        for name, value in values.items()
    }
    try:
        return schema.model_validate(nest(values))
    except ValidationError as error:
        raise UserError(_explain(error, values, keys)) from None
