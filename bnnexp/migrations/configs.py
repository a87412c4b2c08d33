"""Configs that name what has been retired. This imports nothing heavy, since `--help` reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bnnexp.errors import UserError


@dataclass(frozen=True)
class Retired:
    """Some values of a key that takes a list, and the keys that only they read."""

    key: str
    values: tuple[str, ...]
    keys: tuple[str, ...]
    successor: str  # the value that runs where no other is left
    advice: str
    renamed: bool = False  # whether the successor is the same thing, and so always runs in their place


RETIRED = {
    "hmc_kl": Retired(
        "protocol",
        ("controlled", "one_width"),
        ("prior", "default_depths.controlled", "default_repeats.controlled"),
        "full_size",
        "Use protocol=full_size, with width=14 for one_width or weights=100 for controlled; prior_scale "
        "scales the prior.",
    ),
    "prior_transfer": Retired(
        "inference", ("whitened",), (), "full", "It is now inference=full.", renamed=True
    ),
}


def migrated_config(experiment: str, values: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """A stored config, by dotted key, without its retired parts; and a note, if it had any."""
    if (retired := RETIRED.get(experiment)) is None:
        return dict(values), ""
    kept = {name: value for name, value in values.items() if name not in retired.keys}
    left_out, instead = [name for name in values if name not in kept], ""
    given = values.get(retired.key)
    chosen = given if isinstance(given, list) else [given]
    if retired.renamed and retired.key in values:
        return kept | {
            retired.key: [retired.successor if own in retired.values else own for own in chosen]
        }, ""
    if gone := [value for value in retired.values if value in chosen]:
        rest = [value for value in chosen if value not in gone]
        kept[retired.key] = rest or [retired.successor]
        left_out = [f"{retired.key}={value}" for value in gone] + left_out
        instead = "" if rest else f" It runs {retired.key}={retired.successor} in their place."
    note = f"These parts of the config are retired, and are left out: {', '.join(left_out)}.{instead}"
    return kept, note if left_out else ""


def refuse_retired(experiment: str, texts: Mapping[str, str]) -> None:
    """`texts` are the values on the command line, by key, which the user can simply change."""
    if (retired := RETIRED.get(experiment)) is None:
        return
    words = re.findall(r"\w+", texts.get(retired.key, ""))
    named = [f"{retired.key}={word}" for word in words if word in retired.values]
    named += [f"the key {name}" for name in texts if name in retired.keys]
    if named:
        raise UserError(f"{experiment} has retired {named[0]}.\n{retired.advice}")
