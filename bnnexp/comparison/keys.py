"""The methods that are compared with the reference. This imports nothing heavy: `--help` reads it."""

from pathlib import PurePath
from typing import Annotated

from pydantic import AfterValidator

from bnnexp.inference.methods import CONTROL, REFERENCE, STAND_INS, approximations
from bnnexp.runner.settings import Many, OrFile, names_code

MEANFIELD = "meanfield"  # the method that the depth paper is about
SCORED = "yours"  # the method of predictions that were made elsewhere
METHODS = (
    f"to compare with NUTS: {', '.join(approximations())}, or all; the control, {CONTROL}; and your own, as "
    "file.py:function"
)


def built_in_methods(names: tuple[str, ...]) -> list[str]:
    """Mean-field first and the control last, whatever the list's order."""
    chosen = {*names, *(set(approximations()) - set(STAND_INS) if "all" in names else ())}
    return [name for name in dict.fromkeys([MEANFIELD, *sorted(approximations()), CONTROL]) if name in chosen]


def own_methods(names: tuple[str, ...]) -> dict[str, str]:
    """The user's, by their functions' names. One whose name is taken has its file's in front."""
    parts = {code: code.rpartition(":") for code in names if names_code(code)}
    taken = [*approximations(), REFERENCE, CONTROL, SCORED, *(name for _, _, name in parts.values())]
    return {
        # A legend leaves out a label that starts with an underscore.
        name if taken.count(name) == 1 and name[0] != "_" else f"{PurePath(file).stem}.{name}": code
        for code, (file, _, name) in parts.items()
    }


def _are_methods(names: tuple[str, ...]) -> tuple[str, ...]:
    known = [*approximations(), CONTROL]
    if len(own_methods(names)) < sum(map(names_code, names)):
        raise ValueError("two of your methods have the same name, in files of the same name; rename one")
    if unknown := [name for name in names if name not in (*known, "all") and not names_code(name)]:
        raise ValueError(
            f"{unknown[0]} is not one of {', '.join(known)} or all. Give your own as file.py:function; NUTS "
            "runs as the reference"
        )
    return names


Methods = Annotated[Many[str], OrFile, AfterValidator(_are_methods)]
