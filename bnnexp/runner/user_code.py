"""Python that the user names as `file.py:name`. Nothing here is reached by a name in a stored file."""

import ast
import hashlib
import sys
import sysconfig
import traceback
import uuid
from collections.abc import Callable, Container, Iterable, Iterator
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


@cache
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
        beside = PathFinder.find_spec(top, [str(folder)])
        elsewhere = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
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


def _users_modules(known: Container[str]) -> dict[str, Path]:
    """The user's files that have been imported since those modules were, by module."""
    files = {
        name: getattr(own, "__dict__", {}).get("__file__")
        for name, own in list(sys.modules.items())
        if name not in known
    }
    return {name: Path(file) for name, file in files.items() if isinstance(file, str) and _is_users(file)}


def _contents(first: bytes, folder: Path, imported: Iterable[Path]) -> dict[Path, bytes]:
    """Of those files, and of all the user's others that they or the first one import, even in a function."""
    found = {file: file.read_bytes() for file in sorted(imported)}
    for source in (queue := [first, *found.values()]):
        for file in _imported_files(source, folder):
            if file not in found:
                queue.append(found.setdefault(file, file.read_bytes()))
    return found


@dataclass(frozen=True)
class _Loaded:
    module: ModuleType
    imports: dict[Path, bytes]  # the user's other files that it depends on


_LOADED: dict[tuple[Path, bytes], _Loaded] = {}


def _forget(files: Container[Path]) -> None:
    for name, file in _users_modules(()).items():
        if file in files:
            del sys.modules[name]


def _loaded(path: Path, source: bytes) -> _Loaded:
    """As Python imports a script's neighbour, so its `if __name__ == "__main__"` does not run."""
    if (path, source) not in _LOADED:
        name = f"_bnnexp_{uuid.uuid4().hex}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__, known = str(path), set(sys.modules)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        with blamed(f"Loading {path.name}"), standard_torch():
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        _LOADED[path, source] = _Loaded(
            module, _contents(source, path.parent, _users_modules(known).values())
        )
    return _LOADED[path, source]


@dataclass(frozen=True)
class UserCode:
    """A function or class of the user's. Workers run the source as it was read."""

    name: str
    checksum: str  # of its file, and of the user's other files that this imports
    path: Path = field(compare=False)
    source: bytes = field(compare=False, repr=False)

    @classmethod
    def read(cls, key: str, value: str) -> "UserCode":
        """It runs the file, since only that shows where its imports lead."""
        file, _, name = value.rpartition(":")
        path = Path(file).expanduser().absolute()
        try:
            # In a session that goes on, an imported file may have been edited meanwhile.
            for known, own in list(_LOADED.items()):
                if any(not other.exists() or other.read_bytes() != was for other, was in own.imports.items()):
                    _forget(_LOADED.pop(known).imports)
            loaded = _loaded(path, source := path.read_bytes())
        except OSError as error:
            raise UserError(f"{key}={value}: cannot read {error.filename}: {error.strerror}.") from None
        if not callable(getattr(loaded.module, name, None)):
            raise UserError(f"{path} defines no function or class named {name}.")
        checksum = hashlib.sha256(repr([source, *sorted(loaded.imports.values())]).encode())
        return cls(name, checksum.hexdigest(), path, source)

    def load(self) -> Callable[..., Any]:
        return getattr(_loaded(self.path, self.source).module, self.name)

    @contextmanager
    def importing_nothing_unseen(self) -> Iterator[None]:
        """A file that the checksum does not cover could be edited, and an old result be served."""
        covered, known = _loaded(self.path, self.source).imports, set(sys.modules)
        yield
        if unseen := set(_users_modules(known).values()) - covered.keys():
            _forget(unseen)
            raise UserError(
                f"{self.name} imports {min(unseen)} only as it runs, so an edit to that file would go "
                f"unnoticed. Import it at the top of {self.path.name}."
            )

    def __call__(self, *arguments: Any) -> Any:
        with self.importing_nothing_unseen():
            return self.load()(*arguments)
