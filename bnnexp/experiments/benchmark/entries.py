"""The problems of one run, each with its splits and the keys of its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os.path import abspath
from pathlib import Path
from typing import Any

from bnnexp.data.table.options import names_arrays
from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.config import Config
from bnnexp.experiments.benchmark.suites import MODEL, NAMED, SMOKE, SPLITS
from bnnexp.fitting.building import builder_of
from bnnexp.numerics.model.module import Builder
from bnnexp.paths import typed_path
from bnnexp.problems.builtin import problem_named
from bnnexp.problems.problem import Problem, Split, Standard
from bnnexp.problems.table import file_problem
from bnnexp.problems.uci import folder_problem

ROWS_SEED = 0  # the run's seed moves the methods, and never the rows


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    splits: Sequence[Split]
    keys: Mapping[str, Any]  # of `FitSettings`
    network: Builder | None
    standard: Standard | None = None  # unless it is the user's


def _split(name: str, problem: Problem, number: int, quiet: bool) -> Split:
    """Several problems' files may have one name, so checksums and notes say whose they are."""
    split = problem.split(ROWS_SEED, number)
    checksums = {f"{name}/{file}": own for file, own in split.data.checksums.items()}
    notes = [] if quiet else [f"{note.removesuffix('.')} ({name})." for note in split.data.notes]
    return replace(split, data=replace(split.data, checksums=checksums, notes=notes), grid=split.grid[:0])


def _named(config: Config, name: str) -> Entry:
    problem = problem_named(name)
    if problem.read_from and config.data.dir is not None:
        problem = replace(problem, split=problem.read_from(config.data.dir))
    standard = problem.standard
    assert standard
    count = min(config.splits or standard.splits, standard.splits)
    keys = {**MODEL, **problem.keys, **standard.keys, **(SMOKE if config.budget == "smoke" else {})}
    splits = [_split(name, problem, number, quiet=True) for number in range(count)]
    return Entry(name, splits, keys, problem.network, standard)


def _own(config: Config, name: str, path: Path) -> Entry:
    most = config.splits or SPLITS
    if path.is_dir():
        problem = folder_problem(path, config.network, most)
    else:
        problem = file_problem(str(path), config.data, config.network)
    numbers = range(min(most, problem.splits or most))
    splits = [_split(name, problem, number, quiet=False) for number in numbers]
    return Entry(name, splits, config.model_keys, builder_of(config.network))


def _path(typed: str) -> Path:
    path = typed_path(typed)
    if not path.exists():
        close = get_close_matches(typed.lower(), NAMED, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The names are {', '.join(NAMED)}."
        raise UserError(f"{typed} is neither a problem's name nor a file or a folder. {hint}")
    return path


def _own_names(paths: Mapping[str, Path]) -> dict[str, str]:
    """By the file or the folder, and where two share a name by the folder above too."""
    whole = {typed: Path(abspath(path)) for typed, path in paths.items()}  # noqa: PTH100
    whole = {
        typed: own.parent if own.is_dir() and own.name == "data" else own for typed, own in whole.items()
    }
    short = {typed: own.name if own.is_dir() else own.stem for typed, own in whole.items()}
    names = {
        typed: name + " (yours)" * (name in NAMED)
        if list(short.values()).count(name) == 1
        else f"{whole[typed].parent.name}/{whole[typed].name}"
        for typed, name in short.items()
    }
    if twice := [name for name in names.values() if list(names.values()).count(name) > 1]:
        raise UserError(f"Two of your problems would be called {twice[0]}. Rename one, or give it only once.")
    return names


def entries(config: Config) -> list[Entry]:
    paths = {typed: _path(typed) for typed in config.problems if typed not in NAMED}
    if paths and all(map(Path.is_dir, paths.values())) and config.data.given not in ([], ["path"]):
        raise UserError(
            f"data.{config.data.given[-1]} is for a table. A folder names its columns in index_target.txt "
            "and index_features.txt."
        )
    tables = [path for path in paths.values() if not path.is_dir()]
    if tables and all(names_arrays(str(path)) for path in tables) and config.data.unfit_for_arrays:
        raise UserError(config.data.unfit_for_arrays)
    if len(tables) > 1 and (splitting := {"test_path", "test_rows"} & set(config.data.given)):
        raise UserError(
            f"data.{min(splitting)} gives the test rows of one table, and this run has {len(tables)}. Run "
            "each on its own and join the runs with bnnexp report, or put each in a folder of the UCI layout."
        )
    names = _own_names(paths)
    return [
        _own(config, names[typed], paths[typed]) if typed in paths else _named(config, typed)
        for typed in config.problems
    ]
