"""The keys of a schema, by their dotted names."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from bnnexp.runner.settings import Group, Many, Open, OrFile, Text, flatten, names_code, names_file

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
    open: bool = False  # the user names the keys below it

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
        open=any(part is Open for part in parts),
    )


def keys_of(schema: type[Group], named: Collection[str] = ()) -> dict[str, Key]:
    """With those of the `named` that lie below an open key."""
    keys: dict[str, Key] = {}
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Group):
            keys |= {f"{name}.{inner}": key for inner, key in keys_of(field.annotation).items()}
        else:
            keys[name] = key = _key(field)
            below = [own for own in named if key.open and own.startswith(f"{name}.")]
            keys |= dict.fromkeys(sorted(below), replace(key, sequence=False, open=False))
    return keys


def defaults_of(schema: type[Group]) -> dict[str, Any]:
    """Of the keys that declare one."""
    return {
        name: key.default for name, key in keys_of(schema).items() if key.default is not PydanticUndefined
    }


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
            if not isinstance(group.get(part), dict):
                group[part] = {}
            group = group[part]
        # An open key is null until a key below it is given.
        if value is not None or last not in group:
            group[last] = _frozen(value)
    return nested


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
