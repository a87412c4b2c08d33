"""From arguments to requests: every combination of a sweep is checked before any work starts."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from bnnexp.cli import user_config
from bnnexp.cli.compose import BUDGETS, budget_keys, resolve
from bnnexp.cli.keys import Key, keys_of, values_in
from bnnexp.cli.overrides import MAX_JOBS, check_code_is_typed, split, suggestion, values_of
from bnnexp.cli.user_config import UserConfig
from bnnexp.errors import UserError
from bnnexp.migrations.configs import migrated_config, refuse_retired
from bnnexp.runner.experiment import Experiment, experiments
from bnnexp.runner.request import Request, Variant
from bnnexp.runner.settings import Settings, flatten

_EXPERIMENT = Key("", many=True, sequence=False, text=False, choices=())


@dataclass(frozen=True)
class Arguments:
    texts: dict[str, str]  # key -> value, as typed
    multirun: bool = False
    file: UserConfig = field(default_factory=UserConfig)
    config_dir: Path | None = None
    flags: tuple[str, ...] = ()  # those that bear on the results, to repeat the command


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _own(name: str) -> bool:
    return name != "experiment" and not name.startswith(("hydra.", "hydra/"))


def chosen(arguments: Arguments) -> Iterator[tuple[str, Experiment, UserConfig, bool]]:
    """Each experiment asked for: the name typed, the experiment, the user's files, and whether by `all`."""
    if "experiment" in arguments.texts:
        given = values_of("experiment", _EXPERIMENT, arguments.texts["experiment"], arguments.multirun)
    else:
        given = [arguments.file.values.get("experiment")]
    known, found = experiments(), bool(arguments.file.values)
    for typed in dict.fromkeys(str(name) for value in given for name in _listed(value) if name is not None):
        for name in [n for n in known if known[n].schema.in_all] if typed == "all" else [typed]:
            path = arguments.config_dir and user_config.find(arguments.config_dir / "experiment", name)
            preset = user_config.read(path) if path else UserConfig()
            found |= bool(path)
            base = name if name in known else str(preset.values.get("experiment", name))
            if base not in known:
                hint = suggestion(base, [*known, "all"])
                raise UserError(f"unknown experiment {base!r}{hint}\nChoose from {', '.join(known)} or all.")
            yield name, known[base], preset | arguments.file, typed == "all"
    if arguments.config_dir and not found:
        raise UserError(
            f"{arguments.config_dir} has no config.yaml, nor an experiment/NAME.yaml for this run"
        )


def _full_name(name: str, keys: dict[str, Key], owner: str) -> str:
    # target=rbf stands for target.name=rbf, so that target.lengthscale can stand beside it.
    for candidate in (name, f"{name}.name"):
        if candidate in keys:
            return candidate
    inner = [key for key in keys if key.startswith(f"{name}.")]
    hint = f"; give one of {', '.join(inner)}." if inner else suggestion(name, list(keys))
    advice = (
        f"It takes only {', '.join(keys)}." if owner == "all" else f"See bnnexp experiment={owner} --help."
    )
    raise UserError(f"experiment={owner} has no key {name!r}{hint}\n{advice}")


def _given(arguments: Arguments, file: UserConfig, keys: dict[str, Key], owner: str) -> dict[str, list[Any]]:
    """The alternatives of each key that the user set. A list for a key of one value is a sweep too."""
    given = {}
    for name in filter(_own, file.values):
        full = _full_name(name, keys, owner)
        given[full] = [file.value(name, keys[full])]
    for name in filter(_own, arguments.texts):
        full = _full_name(name, keys, owner)
        given[full] = values_of(name, keys[full], arguments.texts[name], arguments.multirun)
    for name, values in given.items():
        key, [first, *rest] = keys[name], values
        nested = isinstance(first, list) and any(isinstance(item, list) for item in first)
        if isinstance(first, list) and not rest and not key.many and (nested or not key.sequence):
            values = first
        if not values:
            raise UserError(f"{name}=[]: the list is empty; give at least one value")
        if len(values) > 1 and name in ("workers", "cache"):
            raise UserError(f"{name} takes one value: it changes no result, so it cannot be swept")
        given[name] = values
    # In the schema's order, so that the order of rows does not follow that of the arguments.
    return {name: given[name] for name in keys if name in given}


def _lists_of_lists(given: dict[str, list[Any]], keys: dict[str, Key], arguments: Arguments) -> Iterator[str]:
    """Warnings for a sweep such as interval=[[0,1],[2,3]], which reads like one value in two dimensions."""
    for name, values in given.items():
        if keys[name].sequence and len(values) > 1 and name in arguments.texts and not arguments.multirun:
            meaning = f"{name} is one list, and never one for each of several dimensions"
            if any(values.count(value) > 1 for value in values):
                raise UserError(
                    f"{meaning}. Give it once, as in '{name}={values[0]}'.\n{name}: {keys[name].description}"
                )
            yield f"Warning: {meaning}. So each of your {len(values)} lists is run on its own."


def _combinations(given: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if math.prod(map(len, given.values())) > MAX_JOBS:
        raise UserError(f"this sweep has more than {MAX_JOBS} combinations; split it into several commands")
    return [dict(zip(given, values, strict=True)) for values in product(*given.values())]


def _variant(experiment: Experiment, config: Settings, swept: dict[str, Any]) -> Variant:
    if config.budget != "quick":
        return Variant(config, swept)
    shared = {name: getattr(config, name) for name in Settings.model_fields}
    return Variant(
        config, swept, config == resolve(experiment, {"budget": "quick"}).model_copy(update=shared)
    )


def _variants(
    experiment: Experiment, given: dict[str, list[Any]], keys: dict[str, Key]
) -> tuple[Variant, ...]:
    merged = {
        name: [[item for value in values for item in _listed(value)]]
        if keys[name].many and len(values) > 1
        else values
        for name, values in given.items()
    }
    configs = list(dict.fromkeys(resolve(experiment, values) for values in _combinations(merged)))
    flat = list(map(values_in, configs))
    swept = [n for n in keys if len(merged.get(n, ())) > 1 and any(f[n] != flat[0][n] for f in flat)]
    return tuple(
        _variant(experiment, c, {name: f[name] for name in swept}) for c, f in zip(configs, flat, strict=True)
    )


def _check_budget(arguments: Arguments, file: UserConfig, experiment: Experiment) -> None:
    """A run's config.yaml fixes all that a budget sets, so another budget would change only the label."""
    typed, stored = arguments.texts.get("budget"), file.values.get("budget")
    if typed and stored and typed != stored and budget_keys(experiment) <= file.values.keys():
        raise UserError(
            f"budget={typed} would only relabel the results: the config file fixes every key that a budget "
            f"sets, at {stored}.\nTake {', '.join(sorted(budget_keys(experiment)))} out of the file."
        )


def _jobs(
    experiment: Experiment, given: dict[str, list[Any]], keys: dict[str, Key], multirun: bool
) -> tuple[Settings, ...]:
    """Under --multirun a list is split into jobs as a sweep is, so that a config file can feed a cluster."""
    apart = {
        name: [
            [own] if isinstance(own, list) and own else own
            for value in values
            for own in _listed(value) or [value]
        ]
        for name, values in given.items()
        if multirun and keys[name].many and not keys[name].text
    }
    return tuple(resolve(experiment, values) for values in _combinations(given | apart))


def requests(arguments: Arguments) -> list[Request]:
    made = []
    for name, experiment, written, by_all in chosen(arguments):
        if by_all:
            for key in filter(_own, [*arguments.texts, *arguments.file.values]):
                _full_name(key, keys_of(Settings), "all")
        refuse_retired(experiment.name, arguments.texts)
        current, note = migrated_config(experiment.name, written.values)
        file = UserConfig(current, written.spelling)
        keys = keys_of(experiment.schema, [*file.values, *arguments.texts])
        given = _given(arguments, file, keys, name)
        if by_all:
            budgets = given.get("budget", [resolve(experiment, {}).budget])
            given["budget"] = [
                own for own in budgets if own in experiment.schema.in_all or own not in BUDGETS
            ]
            if not given["budget"]:
                continue
        _check_budget(arguments, file, experiment)
        jobs = _jobs(experiment, given, keys, arguments.multirun)
        words = [f"{key}={text}" for key, text in arguments.texts.items() if key != "experiment"]
        command = shlex.join(["bnnexp", f"experiment={name}", *words, *arguments.flags])
        variants = _variants(experiment, given, keys)
        flat = [values_in(variant.config) for variant in variants]
        for key, meaning in keys_of(experiment.schema).items():
            check_code_is_typed(key, meaning, [values.get(key) for values in flat], arguments.texts)
        for variant in variants:
            variant.config.check_whole()
        notes = *filter(None, [note]), *_lists_of_lists(given, keys, arguments)
        made.append(Request(experiment, variants, command, jobs, notes))
    return made


def single_config(experiment: str, *overrides: str) -> Settings:
    """The config of `bnnexp experiment=... key=value ...`."""
    [request] = requests(Arguments(split([f"experiment={experiment}", *overrides])))
    [variant] = request.variants
    return variant.config


def stored_request(manifest: dict[str, Any]) -> Request:
    """The request behind a run folder. A key added since then takes its default."""
    experiment = experiments().get(manifest["experiment"])
    if experiment is None:
        raise UserError(f"this version of bnnexp has no experiment {manifest['experiment']!r}; upgrade it")
    variants = []
    for stored in manifest["variants"]:
        values, _ = migrated_config(experiment.name, flatten(stored["config"]))
        if unknown := sorted(values.keys() - keys_of(experiment.schema, values).keys()):
            raise UserError(f"the run has the key {unknown[0]!r}, which this bnnexp lacks; upgrade it")
        try:
            variants.append(_variant(experiment, resolve(experiment, values), stored["swept"]))
        except UserError as error:
            raise UserError(
                f"the config in the run's manifest.json is damaged; restore it. {error}"
            ) from None
    return Request(experiment, tuple(variants), manifest["command"])
