"""The keys of a schema, by their dotted names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from bnnexp.runner.settings import Group, Many, OrFile, Text, names_code, names_file

_MANY = get_args(Many)[-1]


@dataclass(frozen=True)
class Key:
    description: str
    many: bool  # its values share one set of tables and figures
    sequence: bool  # one value is itself a list, such as an interval
    text: bool  # taken as typed
    choices: tuple[Any, ...]
    whole: bool = False  # it takes whole numbers
    default: Any = PydanticUndefined
    or_file: bool = False

    def as_typed(self, value: Any) -> bool:
        return self.text or (self.or_file and names_file(value))

    def code_in(self, value: Any) -> list[str]:
        items = value if isinstance(value, list | tuple) else [value]
        return list(filter(names_code, items)) if self.or_file else []


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _key(field: FieldInfo) -> Key:
    parts = [*field.metadata, *_parts(field.annotation)]
    many = any(part is _MANY for part in parts)
    return Key(
        description=field.description or "",
        many=many,
        sequence=not many and any(get_origin(part) is tuple for part in parts),
        text=any(part is Text for part in parts),
        choices=tuple(c for part in parts if get_origin(part) is Literal for c in get_args(part)),
        whole=any(part is int for part in parts),
        default=field.default,
        or_file=any(part is OrFile for part in parts),
    )


def keys_of(schema: type[Group]) -> dict[str, Key]:
    keys: dict[str, Key] = {}
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Group):
            keys |= {f"{name}.{inner}": key for inner, key in keys_of(field.annotation).items()}
        else:
            keys[name] = _key(field)
    return keys


def defaults_of(schema: type[Group]) -> dict[str, Any]:
    """Of the keys that declare one."""
    return {
        name: key.default for name, key in keys_of(schema).items() if key.default is not PydanticUndefined
    }


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """{"data": {"path": 1}} -> {"data.path": 1}."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        inner = isinstance(value, dict) and value
        flat |= flatten(value, f"{prefix}{name}.") if inner else {f"{prefix}{name}": value}
    return flat


def values_in(config: Group) -> dict[str, Any]:
    """By dotted key, as JSON has them."""
    return flatten(config.model_dump(mode="json"))


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`, with lists as the tuples that a frozen config holds."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *groups, last = name.split(".")
        group = nested
        for part in groups:
            group = group.setdefault(part, {})
        group[last] = _frozen(value)
    return nested


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
