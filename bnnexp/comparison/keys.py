"""The methods that are compared with the reference. This imports nothing heavy: `--help` reads it."""

import math
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from bnnexp.errors import UserError
from bnnexp.inference.methods import CONTROL, REFERENCE, STAND_INS, approximations
from bnnexp.runner.settings import Below, Many, OrFile, Settings, Text, names_code

MEANFIELD, FULL = "meanfield", "full"  # the methods that the depth paper is about
SCORED = "yours"  # the method of predictions that were made elsewhere
FRESH = "nuts_again"  # that of chains which are run to check a stored reference
RESERVED = REFERENCE, CONTROL, SCORED, FRESH
MAX_COMBINATIONS = 100  # of one method's arguments
METHODS = (
    f"to compare with NUTS: {', '.join(approximations())}, or all; the control, {CONTROL}; and your own, as "
    "file.py:function"
)


def built_in_methods(names: tuple[str, ...]) -> list[str]:
    """Mean-field first and the control last, whatever the list's order."""
    chosen = {*names, *(set(approximations()) - set(STAND_INS) if "all" in names else ())}
    return [name for name in dict.fromkeys([MEANFIELD, *sorted(approximations()), CONTROL]) if name in chosen]


def _by_name(names: tuple[str, ...]) -> dict[str, str]:
    """The user's, by their functions' names. One whose name is taken has its file's in front."""
    parts = {code: code.rpartition(":") for code in names if names_code(code)}
    taken = [*approximations(), *RESERVED, *(name for _, _, name in parts.values())]
    return {
        # A legend leaves out a label that starts with an underscore.
        name if taken.count(name) == 1 and name[0] != "_" else f"{PurePath(file).stem}.{name}": code
        for code, (file, _, name) in parts.items()
    }


def _are_methods(names: tuple[str, ...]) -> tuple[str, ...]:
    known = [*approximations(), CONTROL]
    if len(_by_name(names)) < sum(map(names_code, names)):
        raise ValueError("two of your methods have the same name, in files of the same name; rename one")
    if unknown := [name for name in names if name not in (*known, "all") and not names_code(name)]:
        raise ValueError(
            f"{unknown[0]} is not one of {', '.join(known)} or all. Give your own as file.py:function; NUTS "
            "runs as the reference"
        )
    return names


Methods = Annotated[Many[str], OrFile, AfterValidator(_are_methods)]

Keywords = tuple[tuple[str, Any], ...]


class OwnChoice(NamedTuple):
    """A method of the user's, with one value for each of its arguments."""

    label: str  # its name, without the arguments that are swept
    code: str  # as file.py:function
    arguments: Keywords


class MethodKeys(Settings):
    """The keys of an experiment that compares methods."""

    method: Methods
    args: Below[Many[Any]] = Field(
        default=None,
        validate_default=True,
        description="keywords for your own method, as in args.svgd.rate=0.1; a list compares its values",
    )
    labels: Below[Annotated[str, Text, Field(min_length=1, max_length=40, pattern=r"^[^_]")]] = Field(
        default=None,
        validate_default=True,
        description="what figures and tables call your own method, as in labels.svgd=SVGD",
    )

    def _arguments_of(self, function: str) -> dict[str, tuple[Any, ...]]:
        parts = ((*name.rpartition("."), values) for name, values in self.args)
        return {keyword: values for owner, _, keyword, values in parts if owner == function}

    @property
    def own_methods(self) -> dict[str, OwnChoice]:
        """By the name that tables give each, which has any arguments that take several values."""
        found = {}
        for function, code in _by_name(self.method or ()).items():
            values, label = self._arguments_of(function), dict(self.labels).get(function, function)
            for chosen in product(*values.values()):
                arguments = tuple(zip(values, chosen, strict=True))
                swept = ", ".join(f"{name}={value}" for name, value in arguments if len(values[name]) > 1)
                found[f"{label} ({swept})" if swept else label] = OwnChoice(label, code, arguments)
        return found

    def check_whole(self) -> None:
        own = _by_name(self.method or ())
        owners = {f"args.{name}": name.rpartition(".")[0] for name, _ in self.args}
        for key, owner in (owners | {f"labels.{name}": name for name, _ in self.labels}).items():
            if owner not in own:
                yours = f"yours are {', '.join(own)}" if own else "give one as method=file.py:function"
                raise UserError(f"{key} must name a method of your own, as args.METHOD.KEYWORD does; {yours}")
        if any(math.prod(map(len, self._arguments_of(name).values())) > MAX_COMBINATIONS for name in own):
            raise UserError(
                f"a method's arguments make over {MAX_COMBINATIONS} combinations; give fewer values"
            )
        labels = [dict(self.labels).get(name, name) for name in own]
        taken = [*approximations(), *RESERVED, *labels]
        if twice := [label for label in labels if taken.count(label) > 1]:
            raise UserError(f"two methods would be called {twice[0]}; choose another label")
