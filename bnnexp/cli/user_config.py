"""The user's own config files, which lie over the built-in ones and under the command line.

They are read here because Hydra's search path misses `.yml`, trips on a byte-order mark, and passes over a
file that is named like a built-in one.
"""

import codecs
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from omegaconf._utils import get_yaml_loader

from bnnexp.cli.keys import Key, flatten
from bnnexp.errors import UserError
from bnnexp.runner.experiment import experiments


@dataclass(frozen=True)
class UserConfig:
    values: dict[str, Any] = field(default_factory=dict)
    spelling: dict[str, Any] = field(default_factory=dict)  # the same with every scalar as it was typed

    def __or__(self, other: "UserConfig") -> "UserConfig":
        return UserConfig(self.values | other.values, self.spelling | other.spelling)

    def value(self, name: str, key: Key) -> Any:
        """For a key that holds text, `007` and `no` stay those words."""
        value = self.values[name]
        return self.spelling[name] if key.text and value is not None else value


def find(folder: Path, name: str) -> Path | None:
    candidates = (folder / f"{name}{ending}" for ending in ("", ".yaml", ".yml"))
    return next((path for path in candidates if path.is_file()), None)


def _default(entry: Any, path: Path, reading: tuple[Path, ...]) -> UserConfig:
    """One entry of a Hydra defaults list: a file beside this one, an experiment, or a group's option."""
    if isinstance(entry, dict) and len(entry) == 1:
        [(group, option)] = entry.items()
        chosen = {str(group).removeprefix("override").strip(" /"): option}
        return UserConfig(chosen, chosen)
    name = str(entry).strip("/")
    if (file := find(path.parent, name)) and file.resolve() not in reading:
        return read(file, reading)
    if (experiment := name.removeprefix("experiment/")) in experiments():
        return UserConfig({"experiment": experiment})
    if name != "config":
        raise UserError(f"{path}: {entry!r} in defaults is neither an experiment nor another file beside it")
    return UserConfig()


def read(path: Path, reading: tuple[Path, ...] = ()) -> UserConfig:
    """`reading` holds the files whose defaults led here."""
    try:
        data = path.read_bytes()
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
        # OmegaConf's loader reads 1e-3 as a number and refuses a key given twice.
        values, spelling = (yaml.load(text, loader) or {} for loader in (get_yaml_loader(), yaml.BaseLoader))
    except OSError as error:
        raise UserError(f"cannot read the config file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line} is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError):
        raise UserError(f"{path} is not valid YAML") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} must hold lines of 'key: value', such as 'experiment: hmc_kl'")
    entries = values.pop("defaults", None) or []
    entries = entries if isinstance(entries, list) else [entries]
    merged, own = UserConfig(), UserConfig(flatten(values), flatten(spelling))
    for entry in entries if "_self_" in entries else [*entries, "_self_"]:
        merged |= own if entry == "_self_" else _default(entry, path, (*reading, path.resolve()))
    return merged
