"""The benchmark from Python, for a function that may live in a notebook."""

import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from bnnexp.errors import UserError
from bnnexp.experiments.benchmark.ranking import Board
from bnnexp.runner.folder import RunFolder
from bnnexp.runner.manifest import table_file
from bnnexp.runner.tables import Tables, load_run_table

NAME = "method"  # of the function in the file that is written for it
SOURCE = "import pickle\nimport sys\n\nsys.path[:0] = {path!r}\n{name} = pickle.loads({pickled!r})\n"

Name = str | PathLike[str]


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PathLike):
        return fspath(value)
    raise UserError(
        f"A key or an argument takes numbers, text and lists, not a {type(value).__name__}. "
        "Bind anything else to your function with functools.partial."
    )


def _source(method: Callable[..., Any]) -> str:
    try:
        return SOURCE.format(path=sys.path, name=NAME, pickled=cloudpickle.dumps(method))
    except Exception as error:  # an object may refuse to be copied in any way that it likes
        raise UserError(f"Your function cannot be sent to other processes: {error}") from error


def _run(words: Sequence[str]) -> RunFolder:
    """In a process of its own, which shares no thread or state of torch with the caller's."""
    lines, command = [], [sys.executable, "-m", "bnnexp", "experiment=benchmark", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                print(line, end="", file=sys.stderr)
        except KeyboardInterrupt:
            process.terminate()
            raise
    output = "".join(lines)
    errors = output[max(0, output.find("bnnexp: ")) :].removeprefix("bnnexp: ").strip()
    if not (reports := re.findall(r"^  Open (.*)report\.html", output, re.MULTILINE)):
        raise UserError(errors)
    if process.returncode:
        warnings.warn(f"Some fits failed, and the table has the others. {errors}", stacklevel=3)
    return RunFolder(Path(reports[-1]))


def benchmark(
    method: Callable[..., Any] | None = None,
    *,
    args: Mapping[str, Any] | None = None,
    label: str | None = None,
    beside: Sequence[str] = (),
    each_split: bool = False,
    out: Name = "outputs",
    **keys: Any,
) -> pd.DataFrame:
    """Run a method on the benchmark, and give its table beside the published results.

    Args:
        method: `method(task, seed, **args)` returns a function from inputs to draws of the network's outputs.
            None gives the published results alone.
        args: keywords for it. The values of a list are compared.
        label: what the table and the figures call it, in the place of its name.
        beside: built-in methods to run here too, such as `["meanfield"]`, so that their costs compare.
        each_split: give the rows of `results.csv`, and not their means.
        out: where the run's folder goes, with its report, figures and LaTeX.
        keys: those of `bnnexp experiment=benchmark`, such as `suite="uci"`, `problem=["gap", "mine.csv"]` or
            `data={"dir": "UCI_Datasets"}`.

    Returns:
        A row for each problem and method, with each measure's mean, its `_se`, and whether it is among the
        `_best`. `attrs["folder"]` is the run's folder.

    >>> def untrained(task, seed):
    ...     import torch
    ...
    ...     networks = [task.network() for _ in range(200)]
    ...     return lambda x: torch.stack([network(x) for network in networks])
    >>> table = benchmark(untrained, problem="iris")  # doctest: +SKIP
    """
    if not (method is None or callable(method)):
        raise UserError(f"method must be a function of a task and a seed, not a {type(method).__name__}.")
    with tempfile.TemporaryDirectory() as scratch:
        code, config = Path(scratch, "notebook.py"), Path(scratch, "config.yaml")
        methods = [beside] if isinstance(beside, str) else list(beside)
        if method:
            code.write_text(_source(method), encoding="utf-8")
            own = getattr(getattr(method, "func", method), "__name__", "").strip("_<>")
            keys |= {"labels": {NAME: label or own or NAME}} | ({"args": {NAME: dict(args)}} if args else {})
            methods.append(f"{code}:{NAME}")
        # Code runs only if the command names it.
        words = [f"method=[{','.join(methods)}]"] * bool(methods)
        words += [f"network={keys.pop('network')}"] if keys.get("network") else []
        config.write_text(json.dumps(keys, default=_plain, ensure_ascii=False), encoding="utf-8")
        folder = _run([*words, "--config", str(config), f"--out={fspath(out)}"])
    parts = {
        name: load_run_table(table_file(folder.path, name), schema)
        for name, schema in folder.read_manifest()["tables"].items()
    }
    if len(parts["results"]) > 1:
        raise UserError(f"A list made this a sweep, whose joint table is in {folder.path}. Give one value.")
    tables: Tables = {name: own[0] for name, own in parts.items()}
    table = tables["results"] if each_split else Board.of(tables).means
    table.attrs["folder"] = folder.path
    return table
