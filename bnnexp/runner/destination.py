"""The file or folder that the user names for a result, checked before any work."""

import os
from collections.abc import Callable
from pathlib import Path

from bnnexp.errors import UserError
from bnnexp.paths import typed_path

# Endings that promise a format.
FORMATS = frozenset({
    ".7z", ".arff", ".bz2", ".csv", ".db", ".feather", ".gz", ".h5", ".hdf5", ".html", ".joblib", ".json",
    ".jsonl", ".mat", ".md", ".nc", ".npy", ".npz", ".ods", ".onnx", ".parquet", ".pdf", ".pickle", ".pkl",
    ".png", ".pt", ".pth", ".rds", ".safetensors", ".sqlite", ".tar", ".tex", ".tsv", ".xls", ".xlsm",
    ".xlsx", ".xml", ".xz", ".yaml", ".yml", ".zip", ".zst",
})  # fmt: skip
HEAD_BYTES = 2**16


def check_writable(folder: Path, flag: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UserError(f"{nearest} is not a folder; choose another {flag}")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(f"cannot write to {nearest}; change its permissions, or choose another {flag}")


def check_replaceable(path: Path, kind: str, begins: Callable[[bytes], bool]) -> None:
    """Only an empty file, or an earlier result of the same kind, is replaced: a slip must lose nothing."""
    if not os.path.lexists(os.path.realpath(path)):
        return
    if not path.is_file():
        raise UserError(f"{path} is not an ordinary file; give a file's name")
    if not os.access(path, os.R_OK | os.W_OK):
        raise UserError(f"{path} is protected; change its permissions, or choose another name")
    with path.open("rb") as file:
        if (head := file.read(HEAD_BYTES)) and not begins(head):
            raise UserError(
                f"{path} exists and is not {kind}, so it is kept; choose another name, or delete it"
            )


def check_destination(to: Path, ending: str, *inputs: str | Path) -> None:
    """Of `--to`, which is written in the format that `ending` stands for."""
    place = os.path.realpath(to)
    if place in (os.path.realpath(typed_path(path)) for path in inputs):
        raise UserError(f"--to {to} would overwrite an input; choose another name")
    if to.suffix.lower() in FORMATS - {ending}:
        raise UserError(
            f"--to {to}: this command writes {ending}, and not {to.suffix}; end the name in {ending}"
        )
    check_writable(Path(place).parent, "--to")
