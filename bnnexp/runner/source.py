"""Digests of the code that a unit depends on, so that a change recomputes what it affects and no more."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("arviz-stats", "numba", "numpy", "scikit-learn", "scipy", "torch")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERICAL_LIBRARIES}


def shapes_results(module: str) -> bool:
    """Whether it is this package's. The runner is left out, since it only carries results."""
    top, *rest = module.split(".")
    return top == PACKAGE.name and rest[:1] not in ([], ["runner"])


def _file_of(module: str) -> Path | None:
    if not shapes_results(module):
        return None
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield str(node.module)
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


@cache
def _read(path: Path) -> tuple[str, tuple[str, ...]]:
    """A file's code without comments, docstrings or layout, and the modules that it imports."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.dump(tree), tuple(_imports(tree))


def source_files(module: str) -> list[Path]:
    """The file of a module, and those of this package that it reaches by absolute imports."""
    found = [Path(str(import_module(module).__file__))]
    for path in found:
        for file in map(_file_of, _read(path)[1]):
            if file and file not in found:
                found.append(file)
    return found


@cache
def source_digest(module: str) -> str:
    code = [_read(path)[0] for path in source_files(module)]
    return hashlib.sha256(repr((code, library_versions())).encode()).hexdigest()
