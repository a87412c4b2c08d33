"""Reading `key=value` arguments, through Hydra's grammar except where a key holds the user's text."""

import re
import shlex
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import accumulate, islice
from os.path import exists
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Override, QuotedString, Transformer
from hydra.errors import HydraException

from bnnexp.cli.config_limits import MAX_DEPTH
from bnnexp.cli.keys import Key
from bnnexp.errors import UserError
from bnnexp.paths import typed_path

MAX_JOBS = 1000


def split(arguments: list[str]) -> dict[str, str]:
    """The text of each key's value. Hydra's `+` adds no key here, since no experiment would read it."""
    texts = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        if name.startswith("~"):
            raise UserError(f"cannot remove {name[1:]!r}; give it a value instead, as in key=value")
        if not equals:
            raise UserError(
                f"{argument!r} is not key=value; see bnnexp --help, and quote a value with spaces"
            )
        texts[name.lstrip("+").strip()] = text
    return texts


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f"; did you mean {close[0]!r}?" if close else "."


def parse(text: str) -> Override | None:
    # Hydra's parser recurses into brackets.
    if max(accumulate((c in "[({") - (c in "])}") for c in text), default=0) > MAX_DEPTH:
        return None
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return None


def _plain(value: Any) -> Any:
    """Hydra leaves the quotes on a sweep's strings, also within lists."""
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.text if isinstance(value, QuotedString) else value


def _alternatives(name: str, override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [override.value()]
    if not (override.is_range_sweep() or isinstance(override.value(), ChoiceSweep)):
        raise UserError(f"{name}: only a,b,c and range(a,b) can be swept")
    try:
        values = list(islice(override.sweep_iterator(Transformer.identity), MAX_JOBS + 1))
    except (ValueError, HydraException):
        raise UserError(f"{name}: a range needs a step other than 0") from None
    if not 0 < len(values) <= MAX_JOBS:
        raise UserError(f"{name}: a sweep takes 1 to {MAX_JOBS} values")
    return list(map(_plain, values))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _texts(key: Key, text: str, multirun: bool) -> list[Any]:
    """Hydra's parser would make `007` the number 7, and refuses accents and brackets."""
    if text == "null":
        return [None]
    if multirun and key.many and "],[" in text:
        raise UserError(f"lists of names cannot be swept, as in {text}; run one command for each")
    if multirun and re.fullmatch(r"range\([0-9, ]+\)", text) and (override := parse(text)):
        return [str(value) for value in _alternatives(text, override)]
    if exists(typed_path(text)) and not key.many:  # noqa: PTH110
        return [text]
    listed = text[:1] + text[-1:] == "[]" and (key.many or "," in text)
    if not (listed or multirun or key.many):
        return [_unquoted(text)]
    items, quote = [""], ""
    for character in text[1:-1] if listed else text:
        if character == "," and not quote:
            items.append("")
            continue
        if character == quote or (character in "'\"" and not items[-1].strip()):
            quote = "" if quote else character
        items[-1] += character
    values = [None if item == "null" else _unquoted(item) for item in map(str.strip, items) if item]
    return [values] if listed or key.many else values or [text]


def check_code_is_typed(name: str, key: Key, values: Sequence[Any], texts: Mapping[str, str]) -> None:
    """A config file may be anyone's, so it cannot have code run. `values` are all that the key has."""
    for value in values:
        if (named := key.code_in(value)) and not key.as_typed(texts.get(name)):
            items = value if key.many else [own or "null" for own in dict.fromkeys(values)]
            text = f"[{','.join(map(str, items))}]" if len(items) > 1 else items[0]
            raise UserError(
                f"{named[0]} is code, which runs only if the command itself names it. "
                f"If you trust that file, add {shlex.quote(f'{name}={text}')}"
            )


def values_of(name: str, key: Key, text: str, multirun: bool) -> list[Any]:
    """The values that one argument gives its key: one, or one for each job of a sweep."""
    if key.as_typed(text):
        return _texts(key, text, multirun)
    override = parse(text)
    if override is None:
        raise UserError(f"cannot read {name}={text}; write a value, or a list such as '{name}=[1,2]'")
    if key.sequence and override.is_sweep_override() and "[" not in text:
        raise UserError(f"{name} is a list: write '{name}=[{text}]'")
    if override.is_sweep_override() and not multirun:
        raise UserError(f"{name}={text} is a sweep: add --multirun, or write a list, as in '{name}=[a,b]'")
    return _alternatives(name, override)
