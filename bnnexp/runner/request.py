"""What one command asks of one experiment."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from bnnexp.runner.experiment import Experiment
from bnnexp.runner.settings import Settings, names_file

PATH_KEYS = (".path", ".test_path", ".test_rows", ".dir")


def _short(key: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_short(key, item) for item in value)}]"
    if isinstance(value, str) and (key.endswith(PATH_KEYS) or names_file(value)):
        return PurePath(value).name
    return "null" if value is None else str(value)


@dataclass(frozen=True)
class Variant:
    """One config. A request has several when it sweeps a key that takes a single value."""

    config: Settings
    swept: dict[str, Any] = field(default_factory=dict)
    plain_quick: bool = False  # whether it is the short form of the published run, at any seed

    def labelled(self, shown: Callable[[str, Any], Any]) -> str:
        """By the run's own label if it has one, and by each swept key with its value as it is `shown`."""
        swept = (f"{key}={shown(key, value)}" for key, value in self.swept.items() if key != "label")
        return ", ".join(filter(None, [self.config.label, *swept]))

    @property
    def label(self) -> str:
        return self.labelled(lambda key, value: value)


@dataclass(frozen=True)
class Request:
    """All that goes into one run folder."""

    experiment: Experiment
    variants: tuple[Variant, ...]
    command: str = ""
    jobs: tuple[Settings, ...] = ()  # the combinations of a --multirun, for a launcher
    notes: tuple[str, ...] = ()  # on how its arguments and its config file were read

    @property
    def uses_cuda(self) -> bool:
        return any(variant.config.device == "cuda" for variant in self.variants)

    def short_labels(self) -> list[str]:
        """The variants' labels with no folders in them, for figures and for files' names."""
        labels = [own.labelled(_short) for own in self.variants]
        return [
            f"{label} ({number})" if labels.count(label) > 1 else label
            for number, label in enumerate(labels, 1)
        ]

    def suffixes(self) -> list[str]:
        """What tells each variant's files apart; safe in any file system."""
        if len(self.variants) == 1:
            return [""]
        slugs = [re.sub(r"[^A-Za-z0-9.-]+", "_", label)[:80].strip("_") for label in self.short_labels()]
        if len({slug.lower() for slug in slugs}) < len(slugs):
            slugs = [f"{number}_{slug}" for number, slug in enumerate(slugs, 1)]
        return [f"__{slug}" for slug in slugs]
