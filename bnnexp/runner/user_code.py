"""Python that the user names as `file.py:name`. It is read here, and runs only when it is called."""

import ast
import hashlib
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from os.path import realpath
from pathlib import Path
from types import ModuleType
from typing import Any

from bnnexp.errors import UserError
from bnnexp.numerics.torch_settings import standard_torch
from bnnexp.runner.source import PACKAGE

_LIBRARIES = [PACKAGE, *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib"))]


def _is_users(file: str | Path) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.is_file() and not installed and not any(map(path.is_relative_to, _LIBRARIES))


def _imported_files(source: bytes, folder: Path) -> Iterator[Path]:
    """All of each module or package that the source imports, unless that is an installed library."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running it will say where
        return
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    for top in sorted({name.partition(".")[0] for name in names} - {"__main__"}):
        beside, elsewhere = PathFinder.find_spec(top, [str(folder)]), find_spec(top)
        if (
            beside
            and elsewhere
            and beside.origin
            and realpath(beside.origin) != realpath(elsewhere.origin or "")
        ):
            raise UserError(f"The module {top} is both {beside.origin} and {elsewhere.origin}. Rename one.")
        if spec := elsewhere or beside:
            if spec.origin and not _is_users(spec.origin):
                continue
            places = spec.submodule_search_locations
            files = [f for place in places for f in Path(place).rglob("*.py")] if places else [spec.origin]
            yield from sorted(Path(file) for file in files if file and _is_users(file))


def place_of(function: Any) -> str:
    """Where a function is defined, as in "mine.py, line 3"; or nothing if it is none of the user's."""
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code and _is_users(code.co_filename) else ""


@contextmanager
def blamed(subject: str, place: str = "") -> Iterator[None]:
    """Whatever the user's code raises becomes an error that names it and the user's last line, or `place`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{frame.filename}, line {frame.lineno}" for frame in frames if _is_users(frame.filename)]
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError):
            places, cause = [f"{error.filename}, line {error.lineno}"], f"SyntaxError: {error.msg}"
        if isinstance(error, UserError) and not places:
            raise
        place = places[-1] if places else place
        raise UserError(f"{subject} failed{f' at {place}' * bool(place)}: {cause}") from error


@dataclass(frozen=True)
class UserCode:
    """A function or class of the user's. Workers run the source as it was read."""

    name: str
    checksum: str  # of its file, and of the user's other files that this imports
    path: Path = field(compare=False)
    source: bytes = field(compare=False, repr=False)

    @classmethod
    def read(cls, key: str, value: str) -> "UserCode":
        file, _, name = value.rpartition(":")
        path = Path(file).expanduser().absolute()
        try:
            sources = {path: path.read_bytes()}
            for source in (queue := [sources[path]]):
                for other in _imported_files(source, path.parent):
                    if other not in sources:
                        queue.append(sources.setdefault(other, other.read_bytes()))
        except OSError as error:
            raise UserError(f"{key}={value}: cannot read {error.filename}: {error.strerror}.") from None
        return cls(name, hashlib.sha256(repr(queue).encode()).hexdigest(), path, sources[path])

    def load(self) -> Callable[..., Any]:
        found = getattr(_run(self.path, self.source, self.checksum), self.name, None)
        if not callable(found):
            raise UserError(f"{self.path} defines no function or class named {self.name}.")
        return found

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)


@cache
def _run(path: Path, source: bytes, checksum: str) -> ModuleType:
    """As Python imports a script's neighbour, so its `if __name__ == "__main__"` does not run."""
    module = sys.modules[f"_bnnexp_{checksum}"] = ModuleType(f"_bnnexp_{checksum}")
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with blamed(f"Loading {path.name}"), standard_torch():
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
