"""`make reference`: the latest paper-budget runs, small enough to track in git."""

import gzip
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from bnnexp.errors import UserError
from bnnexp.report.html import write_index, write_report
from bnnexp.report.papers import PAPERS
from bnnexp.report.published import carry
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder

NAMES = [name for paper in PAPERS for name in paper.experiments]
MAX_PLAIN_BYTES = 150_000  # of a table; a larger one is kept in gzip
MAX_BYTES = 15_000_000
_TEXT = (".csv", ".json", ".yaml")
_LOCAL_PATH = re.compile(r"""(?:^|[\s"'=(,])(~?/[\w.-]+/[\w./-]+)""")


def _in_palette(png: bytes) -> bytes:
    """A third of the size. The PDF beside it keeps every colour."""
    smaller = io.BytesIO()
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(smaller, "png")
    return smaller.getvalue()


def _copy(run: RunFolder, target: Path) -> RunFolder:
    manifest = run.read_manifest()
    keys = [word for word in manifest["command"].split()[2:] if not word.startswith(("workers=", "cache="))]
    if manifest["status"] != "complete" or keys != ["budget=paper"]:
        raise UserError(f"{run.path} is not a plain paper run; first run: make reproduce BUDGET=paper")
    files = [run.path / name for name in ("manifest.json", "config.yaml", "claims.csv", "report.json")]
    for file in [*files, *run.path.glob("tables/*"), *run.path.glob("figures/*")]:
        name, content = file.relative_to(run.path), file.read_bytes()
        if file.suffix in _TEXT and (found := _LOCAL_PATH.search(content.decode())):
            raise UserError(f"{target.name}/{name} names the local path {found[1]}; run without it")
        if name.match("tables/*.csv") and len(content) > MAX_PLAIN_BYTES:
            name, content = name.with_suffix(".csv.gz"), gzip.compress(content, mtime=0)
        write(target / name, _in_palette(content) if file.suffix == ".png" else content)
    copy = RunFolder(target)
    write_report(copy)
    return copy


def _check_size(folder: Path) -> None:
    if (size := sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())) > MAX_BYTES:
        raise UserError(f"the reference would take {size / 1e6:.1f} MB, over its {MAX_BYTES / 1e6:.0f} MB")


def make_reference(out: Path) -> None:
    """Replaces out/reference, or else changes nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = {name: _copy(RunFolder(out / name / "latest"), Path(scratch, name)) for name in NAMES}
        write_index(Path(scratch), {name: [copy] for name, copy in copies.items()})
        _check_size(Path(scratch))
        shutil.rmtree(out / "reference", ignore_errors=True)
        shutil.copytree(scratch, out / "reference")
    (out / "reference").chmod(0o755)


if __name__ == "__main__":
    try:
        make_reference(out := Path(sys.argv[1]))
        for name in NAMES:
            carry(Experiment(name), out / "reference" / name)
    except UserError as error:
        sys.exit(f"bnnexp: {error}")
