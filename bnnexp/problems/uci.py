"""A folder in the layout of the UCI regression benchmark as a problem: the user's, or a standard one."""

import glob
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from bnnexp.data.dataset.row_numbers import files_of, read_numbers
from bnnexp.data.table.reader import Table, read_table
from bnnexp.data.uci_files import locate, table_folder
from bnnexp.errors import UserError
from bnnexp.problems.keys import SplitKeys
from bnnexp.problems.problem import Problem, Split, Standard
from bnnexp.problems.table import table_problem

NETWORK = {"depth": 1, "width": 50, "activation": "relu"}


def _columns(folder: Path, table: Table) -> dict[str, str | tuple[str, ...] | None]:
    """The keys `target` and `ignore`, from the files that count columns from 0."""
    count, listed = len(table.columns), {}
    for part in "target", "features":
        if (path := folder / f"index_{part}.txt").is_file():
            listed[part] = read_numbers(read_table(path), table.file, "column", count)
    [target, *more] = listed.get("target", [count - 1])
    if more or target in listed.get("features", ()):
        raise UserError(f"{folder}: index_target.txt must list one column, which is not among the features.")
    unused = set(range(count)) - {target, *listed.get("features", range(count))}
    return {"target": str(target + 1), "ignore": tuple(str(index + 1) for index in sorted(unused)) or None}


def _check_training_rows(test_file: Path, table: Table) -> None:
    if (path := test_file.with_name(test_file.name.replace("test", "train"))).is_file():
        rows = [
            read_numbers(read_table(own), table.file, "row", len(table.lines)) for own in (path, test_file)
        ]
        if sorted(rows[0] + rows[1]) != list(range(len(table.lines))):
            raise UserError(
                f"{path} must list just the rows that {test_file.name} leaves. Mend or remove it."
            )


def folder_problem(folder: Path, network: str | None, splits: int) -> Problem:
    """With at most its first few `splits`. It is a regression, and its splits stay whole."""
    if not (own := table_folder(folder)) or not any(own.glob("index_test_*.txt")):
        raise UserError(
            f"{folder} is a folder, and so needs data.txt and the held-out rows of each split in "
            "index_test_0.txt, index_test_1.txt and so on. Or give the path of a table."
        )
    table, pattern = read_table(own / "data.txt"), f"{glob.escape(str(own))}/index_test_*.txt"
    files = files_of(pattern)[:splits]
    for file in files:
        _check_training_rows(Path(file), table)
    given = {"path": str(own / "data.txt"), "test_rows": pattern, "task": "regression", "duplicates": "keep"}
    keys = SplitKeys.model_validate(given | _columns(own, table))
    return replace(table_problem(table, keys, network), splits=len(files))


def standard_table(name: str, standard: Standard, **keys: object) -> Problem:
    def read_from(directory: str | None) -> Callable[[int, int], Split]:
        problem = cache(lambda: folder_problem(locate(name, directory), None, standard.splits))
        return lambda seed, number: problem().split(seed, number)

    return Problem(name, read_from(None), keys, standard.splits, standard=standard, read_from=read_from)
