"""What a run records about how it was made: the manifest's fixed part, and config.yaml."""

import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import yaml

from bnnexp import __version__
from bnnexp.runner.machine import hardware
from bnnexp.runner.request import Request
from bnnexp.runner.source import PACKAGE, library_versions
from bnnexp.runner.unit import Plan


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _git_commit() -> str | None:
    """The package's own commit, where it runs from a checkout; "-dirty" marks uncommitted changes."""
    if (PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(command, cwd=PACKAGE, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def new_manifest(request: Request, plans: list[Plan]) -> dict[str, Any]:
    others = {name: version(name) for name in ("hydra-core", "matplotlib", "pandas")}
    others |= {name: found for plan in plans for name, found in plan.libraries.items()}
    return {
        "experiment": request.experiment.name,
        "status": "running",
        "command": request.command,
        "package_version": __version__,
        "git_commit": _git_commit(),
        "libraries": {"python": platform.python_version(), **library_versions(), **others},
        "hardware": hardware(),
        "started": now(),
        "variants": [
            {
                "swept": variant.swept,
                "config": variant.config.model_dump(mode="json"),
                "data_checksums": dict(plan.checksums),
                "notes": [*request.notes, *plan.notes, *filter(None, [plan.shortfall])],
            }
            for variant, plan in zip(request.variants, plans, strict=True)
        ],
        "tables": {},
    }


def _shared(configs: list[dict[str, Any]], swept: set[str], prefix: str = "") -> dict[str, Any]:
    """A swept key becomes a list. A key that only follows a swept one, as from `budget`, is left to do so."""
    merged: dict[str, Any] = {}
    for name, first in configs[0].items():
        values = [config[name] for config in configs]
        if isinstance(first, dict):
            merged[name] = _shared(values, swept, f"{prefix}{name}.")
        elif prefix + name in swept:
            merged[name] = [value for index, value in enumerate(values) if value not in values[:index]]
        elif all(value == first for value in values):
            merged[name] = first
    return merged


class _Dumper(yaml.SafeDumper):
    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)


def config_yaml(request: Request) -> str:
    configs = [variant.config.model_dump(mode="json") for variant in request.variants]
    values = {"experiment": request.experiment.name, **_shared(configs, set(request.variants[0].swept))}
    header = "# To run it again: bnnexp --config config.yaml\n"
    return header + yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
