"""The user's own config files, which lie over the built-in ones and under the command line.

They are read here because Hydra's search path misses `.yml`, trips on a byte-order mark, and passes over a
file that is named like a built-in one.
"""

import codecs
import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import yaml

from bnnexp.cli.config_limits import MAX_BYTES, MAX_FILES, check_extent
from bnnexp.cli.keys import Key
from bnnexp.errors import UserError
from bnnexp.runner.experiment import experiments
from bnnexp.runner.settings import flatten


class _Typed(yaml.SafeLoader):
    """Reads 1e-3 as a number, as Hydra does, and refuses a key that is given twice."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise yaml.MarkedYAMLError(
                problem=f"found duplicate key {repeated[0]}", problem_mark=node.start_mark
            )
        return super().construct_mapping(node, deep)


_EXPONENT = re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9_]*)?[eE][-+]?[0-9]+$")
_Typed.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+0123456789"))
_Typed.add_constructor("tag:yaml.org,2002:timestamp", _Typed.construct_yaml_str)


class _AsTyped(yaml.SafeLoader):
    """Leaves every scalar as text. Unlike `yaml.BaseLoader` it follows a merge (`<<: *name`)."""

    yaml_implicit_resolvers: ClassVar = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
    yaml_constructors: ClassVar[dict[Any, Any]] = {}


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
    # Path.is_file would raise on a name that is too long.
    return next(filter(os.path.isfile, candidates), None)


def _default(entry: Any, path: Path, reading: tuple[Path, ...], seen: list[Path]) -> UserConfig:
    """One entry of a Hydra defaults list: a file beside this one, an experiment, or a group's option."""
    if isinstance(entry, dict) and len(entry) == 1:
        [(group, option)] = entry.items()
        chosen = {str(group).removeprefix("override").strip(" /"): option}
        return UserConfig(chosen, chosen)
    name = str(entry).strip("/")
    if (file := find(path.parent, name)) and file.resolve() not in reading:
        return _read(file, reading, seen)
    if (experiment := name.removeprefix("experiment/")) in experiments():
        return UserConfig({"experiment": experiment})
    if name != "config":
        raise UserError(f"{path}: {entry!r} in defaults is neither an experiment nor another file beside it")
    return UserConfig()


def _load(path: Path) -> tuple[Any, Any]:
    """The file's content: with types, and as it was typed."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError(
                f"{path} is over a config file's limit of {MAX_BYTES // 1000} kB; is it the right file?"
            )
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
        check_extent(text, path)
        return yaml.load(text, _Typed), yaml.load(text, _AsTyped)
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read the config file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line} is not valid YAML: {error.problem}") from None
    except Exception:  # a value that does not fit its tag, such as `!!bool 3`, raises nearly anything
        raise UserError(f"{path} is not valid YAML") from None


def _read(path: Path, reading: tuple[Path, ...], seen: list[Path]) -> UserConfig:
    """`reading` holds the files whose defaults led here, and `seen` gathers every file read."""
    seen.append(path)
    if len(seen) > MAX_FILES:
        raise UserError(f"the defaults of {seen[0]} lead past the limit of {MAX_FILES} files; merge some")
    values, spelling = _load(path)
    if not values:
        return UserConfig()
    if not isinstance(values, dict):
        raise UserError(f"{path} must hold lines of 'key: value', such as 'experiment: hmc_kl'")
    entries = values.pop("defaults", None) or []
    entries = entries if isinstance(entries, list) else [entries]
    merged, own = UserConfig(), UserConfig(flatten(values), flatten(spelling))
    for entry in entries if "_self_" in entries else [*entries, "_self_"]:
        merged |= own if entry == "_self_" else _default(entry, path, (*reading, path.resolve()), seen)
    return merged


def read(path: Path) -> UserConfig:
    """The file, laid over those that its `defaults` name."""
    return _read(path, (), [])
