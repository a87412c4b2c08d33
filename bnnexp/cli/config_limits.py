"""The limits on a config file, checked before a loader can expand its aliases or recurse into it."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from bnnexp.errors import UserError

MAX_BYTES = 200_000
MAX_VALUES = 10_000
MAX_DEPTH = 10
MAX_FILES = 20
MAX_REFERENCES = 20


@dataclass
class _Extent:
    """Of a value, with its aliases written out."""

    values: int = 1
    depth: int = 0


def check_extent(text: str, path: Path) -> None:
    """Counts the parser's events, which come without recursion and name an alias only once."""
    anchored: dict[str | None, _Extent] = {}
    unclosed = [_Extent()]
    total = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            inner = unclosed.pop()
        elif isinstance(event, yaml.NodeEvent):
            where = f"{path}, line {event.start_mark.line + 1}" if event.start_mark else path
            opens = isinstance(event, yaml.CollectionStartEvent)
            inner = _Extent(depth=int(opens))
            if isinstance(event, yaml.AliasEvent):
                inner = anchored.get(event.anchor, inner)  # the loader names an unknown one
                if any(inner is outer for outer in unclosed):
                    raise UserError(f"{where}: *{event.anchor} is inside itself; write its value out")
            else:
                anchored[event.anchor] = inner
            total += inner.values
            if total > MAX_VALUES:
                raise UserError(
                    f"{where}: over the limit of {MAX_VALUES:,} keys and values, counting all that an alias "
                    "(*name) stands for; shorten its lists"
                )
            if len(unclosed) - 1 + inner.depth > MAX_DEPTH:
                raise UserError(f"{where}: nested beyond the limit of {MAX_DEPTH} levels; check its brackets")
            if opens:
                unclosed.append(inner)
                continue
        else:
            continue
        unclosed[-1].values += inner.values
        unclosed[-1].depth = max(unclosed[-1].depth, inner.depth + 1)
