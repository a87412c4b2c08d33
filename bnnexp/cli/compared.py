"""Several stored runs as one sweep, labelled by whatever tells them apart."""

from collections.abc import Sequence
from typing import Any

from bnnexp.cli.compose import resolve
from bnnexp.cli.keys import keys_of, values_in
from bnnexp.errors import UserError
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.folder import RunFolder
from bnnexp.runner.request import Request, Variant

Swept = dict[str, Any]


def _keys(experiment: Experiment, configs: list[dict[str, Any]]) -> list[Swept]:
    """Those in which they differ. One that only follows the budget says no more than the budget does."""
    usual = [values_in(resolve(experiment, {"budget": own["budget"]})) for own in configs]
    keys = [
        key
        for key in keys_of(experiment.schema, {name for own in configs for name in own})
        if key not in ("workers", "cache", "args", "labels")
        and any(own.get(key) != configs[0].get(key) for own in configs)
        and (
            key == "budget"
            or any(own.get(key) != default.get(key) for own, default in zip(configs, usual, strict=True))
        )
    ]
    return [{key: own[key] for key in keys if key in own} for own in configs]


def _edits(checksums: list[dict[str, str]]) -> list[Swept]:
    """The version of each table or source file that changed between runs and kept its name."""
    versions = {
        name: list(dict.fromkeys(own[name] for own in checksums if name in own))
        for one in checksums
        for name in one
    }
    return [
        {
            name: f"version {versions[name].index(value) + 1}"
            for name, value in own.items()
            if versions[name][1:]
        }
        for own in checksums
    ]


def compared(runs: Sequence[tuple[Request, RunFolder]]) -> Request:
    [experiment, *others] = dict.fromkeys(request.experiment for request, _ in runs)
    if others:
        raise UserError(
            f"these are runs of {experiment.name} and of {others[0].name}; compare runs of one experiment"
        )
    if len(runs) == 1:
        return runs[0][0]
    configs = [variant.config for request, _ in runs for variant in request.variants]
    stored = [(folder, own) for _, folder in runs for own in folder.read_manifest()["variants"]]
    keys = _keys(experiment, list(map(values_in, configs)))
    edits = _edits([own.get("data_checksums", {}) for _, own in stored])
    shown = experiment.schema.in_rows
    labels = [
        {"label": config.label, **variant["swept"]}
        if config.label
        else {key: own[key] for key in own if key not in (*shown, "label")} | edit
        for config, (_, variant), own, edit in zip(configs, stored, keys, edits, strict=True)
    ]
    for more in (keys, [{"run": folder.path.resolve().name} for folder, _ in stored]):
        labels = [
            own | extra if labels.count(own) > 1 else own for own, extra in zip(labels, more, strict=True)
        ]
    return Request(experiment, tuple(map(Variant, configs, labels)))
