"""`bnnexp report`, and the last step of a run: its figures, its claims and its page."""

import dataclasses
import json
import sys
import tempfile
from contextlib import suppress
from operator import methodcaller
from pathlib import Path
from typing import Any

import pandas as pd

from bnnexp.claims import Claim
from bnnexp.commands import ending
from bnnexp.commands.drawing import draw, labels, stored_tables
from bnnexp.commands.signals import unwinding
from bnnexp.data.table.cells import so_many
from bnnexp.errors import UserError
from bnnexp.migrations.figures import keep_figures
from bnnexp.migrations.migrated import Migrated
from bnnexp.report.html import write_index, write_report
from bnnexp.report.printing import Printing
from bnnexp.report.typesetting import LATEX_MARK, MARKDOWN_MARK
from bnnexp.report.words import listed
from bnnexp.runner.destination import check_replaceable, check_writable
from bnnexp.runner.files import write, write_over
from bnnexp.runner.folder import RunFolder, locked
from bnnexp.runner.manifest import verify
from bnnexp.runner.request import Request
from bnnexp.runner.tables import save_run_table

# How each kind of file that --to may replace begins.
BEGINNINGS = {
    ".png": b"\x89PNG",
    ".pdf": b"%PDF",
    ".csv": b"setting,",
    ".tex": LATEX_MARK[:20].encode(),
    ".md": MARKDOWN_MARK[:22].encode(),
}

StoredRun = tuple[Request, RunFolder]


def _write(request: Request, folder: RunFolder, sections: list[dict[str, Any]]) -> None:
    columns = [field.name for field in dataclasses.fields(Claim)]
    claims = [pd.DataFrame(section["claims"], columns=columns) for section in sections]
    save_run_table(folder.path / "claims.csv", claims, labels(request))
    # JSON has no NaN.
    plain = json.loads(json.dumps(sections), parse_constant=lambda _: None)
    write(folder.path / "report.json", json.dumps(plain, indent=1) + "\n")
    write_report(folder)


def derive(request: Request, folder: RunFolder) -> None:
    """Writes a run's figures, claims and report."""
    _write(
        request, folder, draw(request, stored_tables(request, folder), folder.path / "figures", Printing())
    )


def _contents(sections: list[dict[str, Any]], unjudged: tuple[str, ...] = ()) -> set[tuple[str, str]]:
    """Each is a kind of thing, and its name. A value that the tables cannot decide counts as present."""
    claims = [claim for section in sections for claim in section["claims"]]
    figures = [figure for section in sections for figure in section["figures"]]
    valued = [claim for claim in claims if pd.notna(claim["value"]) or claim["id"].startswith(unjudged)]
    return {
        *(("the claim", str(claim["id"])) for claim in claims),
        *(("the value of the claim", str(claim["id"])) for claim in valued),
        *(("the figure", figure["name"].partition("__")[0]) for figure in figures),
    }


def _check_nothing_is_lost(folder: RunFolder, sections: list[dict[str, Any]], stored: list[Migrated]) -> None:
    """Without checksums, a changed label shows in a claim or a figure that can no longer be made."""
    before: set[tuple[str, str]] = set()
    # Both files derive from the tables, so redrawing is also how one that is missing or damaged is mended.
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        before |= _contents(json.loads((folder.path / "report.json").read_bytes()))
    with suppress(OSError, ValueError, AttributeError):
        before |= {("the claim", str(name)) for name in pd.read_csv(folder.path / "claims.csv").id}
    retired = tuple(name for own in stored for name in (*own.retired_claims, *own.retired_figures))
    after = _contents(sections, tuple(name for own in stored for name in own.unjudged))
    if lost := [f"{kind} {name}" for kind, name in before - after if not name.startswith(retired)]:
        raise UserError(
            f"the tables in {folder.path} no longer give {min(lost)}, so a table or the manifest has been "
            "changed.\nRestore it, or run the experiment again. To redraw as it is, delete claims.csv and "
            "report.json."
        )


def _drafted(
    request: Request, runs: list[StoredRun], drafts: Path, printing: Printing
) -> tuple[list[dict[str, Any]], list[Migrated]]:
    """Each variant's section, and the tables behind it."""
    try:
        stored = [own for run in runs for own in stored_tables(*run)]
        sections = draw(request, stored, drafts, printing)
    except (UserError, OSError):
        raise
    except Exception as error:  # an experiment's code trusts its tables, so it may raise anything
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise UserError(
            f"cannot draw from the tables in {' and '.join(str(folder.path) for _, folder in runs)} "
            f"({cause}).\n"
            + ("Try without --style. " if printing.style else "")
            + "If a table or the manifest has been changed, restore it, or run the experiment again."
        ) from None
    rest = iter(sections)
    for own, folder in runs:
        its_sections = [next(rest) for _ in own.variants]
        if "checksums" not in folder.read_manifest():
            _check_nothing_is_lost(folder, its_sections, stored)
    return sections, stored


def _hand_out(drafts: list[Path], to: Path, sections: list[dict[str, Any]]) -> None:
    for draft in drafts:
        check_replaceable(
            to / draft.name,
            "one that bnnexp report writes",
            methodcaller("startswith", BEGINNINGS[draft.suffix]),
        )
    for draft in drafts:
        write_over(to / draft.name, draft.read_bytes())
    overview, count = sections[0]["overview"], sum(draft.suffix == ".pdf" for draft in drafts)
    print(f"Saved {so_many(count, 'figure')}, as PDF and PNG, in {to}")
    print(f"The table is in {listed(overview['files'])}.")
    if figure := overview["figure"]:
        print(f"{figure['name']}.pdf: {figure['see']}")


def report(request: Request, runs: list[StoredRun], printing: Printing, to: Path | None) -> int:
    """`request` has the variants of all the runs. With `to`, the run folders stay as they are."""
    for _, folder in runs:
        manifest = folder.read_manifest()
        if not manifest["tables"]:
            raise UserError(f"{folder.path} has no tables (its status is {manifest['status']}); run it again")
        if "checksums" in manifest:
            verify(folder.path, manifest)
    if to:
        check_writable(to, "--to")
    # Nothing changes until all has been drawn.
    with unwinding(), tempfile.TemporaryDirectory() as scratch:
        sections, stored = _drafted(request, runs, Path(scratch), printing)
        drafts = list(Path(scratch).iterdir())
        for note in dict.fromkeys(own.note for own in stored if own.note):
            print(f"{request.experiment.name}: {note}", file=sys.stderr)
        if to:
            _hand_out(drafts, to, sections)
            return 0
        for index, (section, own) in enumerate(zip(sections, stored, strict=True)):
            section["figures"] = keep_figures(folder.path, index, own, section["figures"])
        # A link in a run folder may be anyone's, so it is replaced and not followed.
        for draft in drafts:
            write(folder.path / "figures" / draft.name, draft.read_bytes())
        _write(request, folder, sections)
    home = folder.path.resolve().parent
    if home.name == request.experiment.name and (home.parent / ".lock").exists():
        with locked(home.parent):
            write_index(home.parent)
    print(*ending.of_one(folder), sep="\n")
    return 0
