"""`make reference`: the latest paper-budget runs, cut down to what is worth tracking in git."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from bnnexp.errors import UserError
from bnnexp.report.html import write_index, write_report
from bnnexp.runner.experiment import experiments
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder

MAX_TABLE_BYTES = 400_000
MAX_BYTES = 15_000_000
_TEXT = (".csv", ".html", ".json", ".yaml")
_LOCAL_PATH = re.compile(r"""(?:^|[\s"'=(,])(~?/[\w.-]+/[\w./-]+)""")
_VERDICTS = re.compile(r"(<!-- verdicts -->\n).*(<!-- /verdicts -->)", re.DOTALL)


def _copy(run: RunFolder, target: Path) -> RunFolder:
    manifest = run.read_manifest()
    keys = [word for word in manifest["command"].split()[2:] if not word.startswith(("workers=", "cache="))]
    if manifest["status"] != "complete" or keys != ["budget=paper"]:
        raise UserError(f"{run.path} is not a plain paper run; first run: make reproduce BUDGET=paper")
    files = [run.path / name for name in ("manifest.json", "config.yaml", "claims.csv", "report.json")]
    files += [table for table in run.path.glob("tables/*.csv") if table.stat().st_size <= MAX_TABLE_BYTES]
    for file in [*files, *run.path.glob("figures/*")]:
        write(target / file.relative_to(run.path), file.read_bytes())
    copy = RunFolder(target)
    write_report(copy)
    return copy


def _check(folder: Path) -> None:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if (size := sum(path.stat().st_size for path in files)) > MAX_BYTES:
        raise UserError(f"the reference would take {size / 1e6:.1f} MB, over its {MAX_BYTES / 1e6:.0f} MB")
    for path in files:
        if path.suffix in _TEXT and (found := _LOCAL_PATH.search(path.read_text(encoding="utf-8"))):
            raise UserError(f"{path.relative_to(folder)} names the local path {found[1]}; run without it")


def _verdict_table(copies: list[RunFolder]) -> str:
    lines = ["| experiment | claim | verdict |", "| --- | --- | --- |"]
    for copy in copies:
        for claim in pd.read_csv(copy.path / "claims.csv").to_dict("records"):
            verdict = "**contradicted**" if claim["verdict"] == "contradicted" else claim["verdict"]
            lines.append(f"| `{copy.path.name}` | {claim['statement']} | {verdict} |")
    return "\n".join(lines) + "\n"


def make_reference(out: Path, readme: Path) -> None:
    """Replaces out/reference and the README's table of verdicts, or else changes nothing."""
    names = [name for name, experiment in experiments().items() if experiment.schema.in_all]
    with tempfile.TemporaryDirectory() as scratch:
        copies = [_copy(RunFolder(out / name / "latest"), Path(scratch, name)) for name in names]
        write_index(Path(scratch), copies)
        _check(Path(scratch))
        table = _verdict_table(copies)
        shutil.rmtree(out / "reference", ignore_errors=True)
        shutil.copytree(scratch, out / "reference")
    (out / "reference").chmod(0o755)
    write(
        readme, _VERDICTS.sub(lambda match: match[1] + table + match[2], readme.read_text(encoding="utf-8"))
    )


if __name__ == "__main__":
    try:
        make_reference(*map(Path, sys.argv[1:]))
    except UserError as error:
        sys.exit(f"bnnexp: {error}")
