"""All that derives from a run's tables: figures, claims and the report."""

import dataclasses
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd

from bnnexp.commands.signals import unwinding
from bnnexp.errors import UserError
from bnnexp.report.figures import is_crowded, save_figure
from bnnexp.report.html import write_index, write_report
from bnnexp.report.printing import Printing
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.claims import Claim
from bnnexp.runner.destination import check_writable
from bnnexp.runner.files import write, write_over
from bnnexp.runner.folder import RunFolder, locked
from bnnexp.runner.manifest import table_file, verify
from bnnexp.runner.migration import OLDER_RUN, Migrated, migrated
from bnnexp.runner.request import Request, Variant
from bnnexp.runner.tables import read_table, write_table

SMOKE = "budget=smoke only exercises the code"


def labels(request: Request) -> list[dict[str, Any]]:
    """The columns that every table gains, for each variant."""
    return [{**variant.swept, "budget": variant.config.budget} for variant in request.variants]


def _claims(request: Request, variant: Variant, stored: Migrated) -> list[Claim]:
    claims = request.experiment.claims.check(variant.config, stored.tables)
    if variant.config.budget == "smoke":
        claims = [dataclasses.replace(claim, verdict="inconclusive", reason=SMOKE) for claim in claims]
    return list(map(stored.judged, claims))


def _closing_lines(sections: list[dict[str, Any]]) -> list[str]:
    lines = []
    for section in sections:
        counts = Counter(claim["verdict"] for claim in section["claims"])
        tally = ", ".join(
            f"{counts[v]} {v}" for v in ("supported", "contradicted", "inconclusive") if counts[v]
        )
        prefix = f"[{section['label']}] " if section["label"] else ""
        lines += [prefix + line for line in dict.fromkeys([*section["answers"], *section["findings"]])]
        if tally:
            lines.append(f"{prefix}Claims: {tally}.")
    return lines


def _save(
    draw: Callable[[], Iterable[CaptionedFigure]],
    caveats: Mapping[str, str],
    folder: Path,
    suffix: str,
    stamp: str,
    printing: Printing,
) -> Iterator[dict[str, Any]]:
    """`draw` is called here, since a figure takes its style and its way of reading text as it is built."""
    with matplotlib.rc_context(printing.parameters):
        for captioned in draw():
            see = f"{captioned.see} {caveats.get(captioned.name, '')}".strip()
            yield save_figure(dataclasses.replace(captioned, see=see), folder, suffix, stamp, printing)
            if printing.adapted and is_crowded(captioned.figure):
                advice = "raise --width, or lower font.size in a --style file"
                print(f"Warning: text overlaps or is cut off in {captioned.name}; {advice}.", file=sys.stderr)


def _draw(
    request: Request, folder: RunFolder, figure_folder: Path, printing: Printing
) -> list[dict[str, Any]]:
    """A section of the report for each variant.

    It draws from the files on disk, in a run as in `bnnexp report`, so the two cannot differ.
    """
    manifest, experiment = folder.read_manifest(), request.experiment
    parts = {
        name: read_table(table_file(folder.path, name), schema, labels(request))
        for name, schema in manifest["tables"].items()
    }
    sections: list[dict[str, Any]] = []
    for index, (variant, suffix) in enumerate(zip(request.variants, request.suffixes(), strict=True)):
        own = {name: frame for name, frames in parts.items() if (frame := frames[index]) is not None}
        config, stored = variant.config, migrated(manifest, own)
        stamp = ", ".join(f"{key}={value}" for key, value in labels(request)[index].items())
        tables = stored.tables
        draw = partial(experiment.figures.draw, config, tables)
        figures = list(_save(draw, stored.caveats, figure_folder, suffix, stamp, printing))
        claims, findings = _claims(request, variant, stored), experiment.claims.findings(config, tables)
        answers = experiment.answer(config, tables, {claim.id: claim for claim in claims}) or findings[:1]
        if config.budget == "smoke":
            answers = [f"No science here: {SMOKE}."]
            findings = [*answers, *findings]
        sections.append(
            {
                "label": variant.label,
                "budget": config.budget,
                "answers": answers,
                "findings": findings,
                "claims": [dataclasses.asdict(claim) for claim in claims],
                "figures": figures,
            }
        )
    return sections


def _write(request: Request, folder: RunFolder, sections: list[dict[str, Any]]) -> list[str]:
    columns = [field.name for field in dataclasses.fields(Claim)]
    claims = [pd.DataFrame(section["claims"], columns=columns) for section in sections]
    write_table(folder.path / "claims.csv", claims, labels(request))
    # JSON has no NaN.
    plain = json.loads(json.dumps(sections), parse_constant=lambda _: None)
    write(folder.path / "report.json", json.dumps(plain, indent=1) + "\n")
    write_report(folder)
    return _closing_lines(sections)


def derive(request: Request, folder: RunFolder) -> list[str]:
    """Writes a run's figures, claims and report; returns the closing lines."""
    return _write(request, folder, _draw(request, folder, folder.path / "figures", Printing()))


def _contents(sections: list[dict[str, Any]]) -> set[str]:
    claims = [claim for section in sections for claim in section["claims"]]
    # A value that a newer rule cannot compute from older tables is no sign of a change to them.
    valued = [claim for claim in claims if pd.notna(claim["value"]) or OLDER_RUN in claim["reason"]]
    return {
        *(f"the claim {claim['id']}" for claim in claims),
        *(f"the value of the claim {claim['id']}" for claim in valued),
        *(f"the figure {figure['name']}" for section in sections for figure in section["figures"]),
    }


def _check_nothing_is_lost(folder: RunFolder, sections: list[dict[str, Any]]) -> None:
    """Without checksums, a changed label shows in a claim or a figure that can no longer be made."""
    before: set[str] = set()
    # Both files derive from the tables, so redrawing is also how one that is missing or damaged is mended.
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        before |= _contents(json.loads((folder.path / "report.json").read_bytes()))
    with suppress(OSError, ValueError, AttributeError):
        before |= {f"the claim {name}" for name in pd.read_csv(folder.path / "claims.csv").id}
    if lost := before - _contents(sections):
        raise UserError(
            f"the tables in {folder.path} no longer give {min(lost)}, so a table or the manifest has been "
            "changed.\nRestore it, or run the experiment again. To redraw as it is, delete claims.csv and "
            "report.json."
        )


def _redraw(
    request: Request, folder: RunFolder, checked: bool, printing: Printing, to: Path | None
) -> list[dict[str, Any]]:
    """Changes nothing until all has been drawn."""
    with tempfile.TemporaryDirectory() as drafts:
        try:
            sections = _draw(request, folder, Path(drafts), printing)
        except (UserError, OSError):
            raise
        except Exception as error:  # an experiment's code trusts its tables, so it may raise anything
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise UserError(
                f"cannot draw from the tables in {folder.path} ({cause}).\n"
                + ("Try without --style. " if printing.style else "")
                + "If a table or the manifest has been changed, restore it, or run the experiment again."
            ) from None
        if not checked:
            _check_nothing_is_lost(folder, sections)
        for draft in Path(drafts).iterdir():
            # A link in a run folder may be anyone's, so only one under --to is followed.
            (write_over if to else write)((to or folder.path / "figures") / draft.name, draft.read_bytes())
        return sections


def report(request: Request, folder: RunFolder, printing: Printing, to: Path | None) -> int:
    """`bnnexp report DIR`. With `to`, the figures go there and the run folder stays as it is."""
    manifest = folder.read_manifest()
    if not manifest["tables"]:
        raise UserError(f"{folder.path} has no tables (its status is {manifest['status']}); run it again")
    if to:
        check_writable(to, "--to")
    checked = "checksums" in manifest
    if checked:
        verify(folder.path, manifest)
    with unwinding():
        sections = _redraw(request, folder, checked, printing, to)
        if to:
            count = sum(len(section["figures"]) for section in sections)
            print(f"Saved {count} figures, as PDF and PNG, in {to}")
            return 0
        lines = _write(request, folder, sections)
    home = folder.path.resolve().parent
    if home.name == request.experiment.name and (home.parent / ".lock").exists():
        with locked(home.parent):
            write_index(home.parent)
    print(*lines, f"Open {folder.path / 'report.html'}", sep="\n")
    return 0
