"""All that derives from a run's tables: figures, claims and the report."""

import dataclasses
import json
from collections import Counter
from typing import Any

import matplotlib
import pandas as pd

from bnnexp.errors import UserError
from bnnexp.report.figures import save_figure
from bnnexp.report.html import write_index, write_report
from bnnexp.report.style import STYLE
from bnnexp.runner.claims import Claim
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder, locked
from bnnexp.runner.request import Request, Variant
from bnnexp.runner.tables import read_table, write_table

SMOKE = "budget=smoke only exercises the code"


def labels(request: Request) -> list[dict[str, Any]]:
    """The columns that every table gains, for each variant."""
    return [{**variant.swept, "budget": variant.config.budget} for variant in request.variants]


def _claims(request: Request, variant: Variant, tables: dict[str, pd.DataFrame]) -> list[Claim]:
    claims = request.experiment.claims.check(variant.config, tables)
    if variant.config.budget == "smoke":
        return [dataclasses.replace(claim, verdict="inconclusive", reason=SMOKE) for claim in claims]
    return claims


def _closing_lines(sections: list[dict[str, Any]]) -> list[str]:
    lines = []
    for section in sections:
        counts = Counter(claim["verdict"] for claim in section["claims"])
        tally = ", ".join(
            f"{counts[v]} {v}" for v in ("supported", "contradicted", "inconclusive") if counts[v]
        )
        prefix = f"[{section['label']}] " if section["label"] else ""
        lines += [prefix + line for line in section["findings"]]
        if tally:
            lines.append(f"{prefix}Claims: {tally}.")
    return lines


def derive(request: Request, folder: RunFolder) -> list[str]:
    """Draws from the files on disk, in a run as in `bnnexp report`, so the two cannot differ."""
    manifest = folder.read_manifest()
    parts = {
        name: read_table(folder.path / "tables" / f"{name}.csv", schema)
        for name, schema in manifest["tables"].items()
    }
    sections: list[dict[str, Any]] = []
    for index, (variant, suffix) in enumerate(zip(request.variants, request.suffixes(), strict=True)):
        config = variant.config
        tables = {name: frame for name, frames in parts.items() if (frame := frames[index]) is not None}
        stamp = ", ".join(f"{key}={value}" for key, value in labels(request)[index].items())
        with matplotlib.rc_context(STYLE):
            drawn = request.experiment.figures.draw(config, tables)
            figures = [save_figure(captioned, folder.path / "figures", suffix, stamp) for captioned in drawn]
        findings = request.experiment.claims.findings(config, tables)
        if config.budget == "smoke":
            findings = [f"No science here: {SMOKE}.", *findings]
        sections.append(
            {
                "label": variant.label,
                "budget": config.budget,
                "findings": findings,
                "claims": [dataclasses.asdict(claim) for claim in _claims(request, variant, tables)],
                "figures": figures,
            }
        )
    columns = [field.name for field in dataclasses.fields(Claim)]
    claims = [pd.DataFrame(section["claims"], columns=columns) for section in sections]
    write_table(folder.path / "claims.csv", claims, labels(request))
    # JSON has no NaN.
    plain = json.loads(json.dumps(sections), parse_constant=lambda _: None)
    write(folder.path / "report.json", json.dumps(plain, indent=1) + "\n")
    write_report(folder)
    return _closing_lines(sections)


def report(request: Request, folder: RunFolder) -> int:
    """`bnnexp report DIR`."""
    manifest = folder.read_manifest()
    if not manifest["tables"]:
        raise UserError(f"{folder.path} has no tables (its status is {manifest['status']}); run it again")
    lines = derive(request, folder)
    home = folder.path.resolve().parent
    if home.name == request.experiment.name and (home.parent / ".lock").exists():
        with locked(home.parent):
            write_index(home.parent)
    print(*lines, f"Open {folder.path / 'report.html'}", sep="\n")
    return 0
