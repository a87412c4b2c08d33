"""Python that the user names as `file.py:name`. Nothing here is reached by a name in a stored file."""

import ast
import hashlib
import sys
import sysconfig
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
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
from bnnexp.paths import typed_path
from bnnexp.runner.containment import contained
from bnnexp.runner.source import PACKAGE

_LIBRARIES = [PACKAGE, *(Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib"))]


@cache
def _is_users(file: str | Path) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.is_file() and not installed and not any(map(path.is_relative_to, _LIBRARIES))


def _check_neighbours(source: bytes, folder: Path) -> None:
    """Python keeps one module of each name, so another could pass for a file beside the user's."""
    nodes = list(ast.walk(ast.parse(source)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    for top in sorted({name.partition(".")[0] for name in names} - {"__main__"}):
        found = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
        beside = PathFinder.find_spec(top, [str(folder)])
        if found and beside and beside.origin and realpath(beside.origin) != realpath(found.origin or ""):
            raise UserError(f"The module {top} is both {beside.origin} and {found.origin}. Rename one.")


def place_of(function: Any) -> str:
    """Where a function is defined, as in "mine.py, line 3"; or nothing if it is none of the user's."""
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code and _is_users(code.co_filename) else ""


@contextmanager
def blamed(subject: str, place: str = "") -> Iterator[None]:
    """Whatever the user's code raises becomes an error that names it and the user's last line, or `place`.

    Meanwhile it is `contained`.
    """
    try:
        with contained():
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
class _Loaded:
    module: ModuleType
    folder: Path  # the working folder that it chose, or else the one that it found


_LOADED: dict[tuple[Path, bytes], _Loaded] = {}
_IMPORTED: dict[str, tuple[Path, bytes]] = {}  # the user's modules that those imported, and their files


def _forget_edited() -> None:
    """In a session that goes on, they are then imported anew. One may import another, so all or none are."""
    if any(not file.exists() or file.read_bytes() != was for file, was in _IMPORTED.values()):
        for name in _IMPORTED:
            sys.modules.pop(name, None)
        _IMPORTED.clear()


def imports_checksum() -> str:
    """Of the user's modules that were imported as the user's files were loaded."""
    return hashlib.sha256(repr(sorted(source for _, source in _IMPORTED.values())).encode()).hexdigest()


def _load(path: Path, source: bytes) -> None:
    """As Python imports a script's neighbour, so its `if __name__ == "__main__"` does not run."""
    name = f"_bnnexp_{uuid.uuid4().hex}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, known = str(path), set(sys.modules)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    with standard_torch(), blamed(f"Loading {path.name}"):
        code = compile(source, path, "exec", dont_inherit=True)
        _check_neighbours(source, path.parent)
        exec(code, vars(module))
        _LOADED[path, source] = _Loaded(module, Path.cwd())
    for name in sys.modules.keys() - known:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and _is_users(file):
            _IMPORTED[name] = Path(file), Path(file).read_bytes()


@dataclass(frozen=True)
class UserCode:
    """A function or class of the user's. Workers run its file as it was read.

    What else it imports or reads is not known, so its checksum cannot vouch for a result.
    """

    name: str
    checksum: str  # of its file
    path: Path = field(compare=False)
    source: bytes = field(compare=False, repr=False)

    @classmethod
    def read(cls, key: str, value: str) -> "UserCode":
        """It runs the file, each time anew."""
        file, _, name = value.rpartition(":")
        path = typed_path(file).absolute()
        try:
            source = path.read_bytes()
            _forget_edited()
        except OSError as error:
            raise UserError(f"{key}={value}: cannot read {error.filename}: {error.strerror}.") from None
        _load(path, source)
        if not callable(getattr(_LOADED[path, source].module, name, None)):
            raise UserError(f"{path} defines no function or class named {name}.")
        return cls(name, hashlib.sha256(source).hexdigest(), path, source)

    def _loaded(self) -> _Loaded:
        if (self.path, self.source) not in _LOADED:
            _load(self.path, self.source)
        return _LOADED[self.path, self.source]

    def load(self) -> Callable[..., Any]:
        return getattr(self._loaded().module, self.name)

    def in_its_folder(self) -> AbstractContextManager[None]:
        """A file that calls `os.chdir` expects its own relative paths to start there."""
        return chdir(self._loaded().folder)

    def __call__(self, *arguments: Any) -> Any:
        with self.in_its_folder():
            return self.load()(*arguments)
