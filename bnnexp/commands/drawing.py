"""From stored tables to figures, claims, answers and the overview."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import matplotlib

from bnnexp.claims import Claim
from bnnexp.migrations.migrated import Migrated
from bnnexp.migrations.runs import migrated
from bnnexp.report.figures import is_crowded, save_figure
from bnnexp.report.overview import Setting, of_claims
from bnnexp.report.printing import Printing
from bnnexp.report.published import Published, disagreements
from bnnexp.report.style import CaptionedFigure
from bnnexp.report.typesetting import latex, markdown
from bnnexp.report.words import listed
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder
from bnnexp.runner.manifest import table_file
from bnnexp.runner.request import Request, Variant
from bnnexp.runner.tables import csv_text, load_run_table

SMOKE = "budget=smoke only exercises the code"

Section = dict[str, Any]


def labels(request: Request) -> list[dict[str, Any]]:
    """The columns that every table gains, for each variant."""
    return [{**variant.swept, "budget": variant.config.budget} for variant in request.variants]


def stored_tables(request: Request, folder: RunFolder) -> list[Migrated]:
    """Of each variant. A run reads them from disk, as `bnnexp report` does, so the two cannot differ."""
    manifest = folder.read_manifest()
    parts = {
        name: load_run_table(table_file(folder.path, name), schema, labels(request))
        for name, schema in manifest["tables"].items()
    }
    return [
        migrated(
            manifest, {name: frames[index] for name, frames in parts.items() if frames[index] is not None}
        )
        for index in range(len(request.variants))
    ]


def _departure(variant: Variant) -> str:
    if not (changes := variant.config.departures):
        return ""
    return f"This run departs from the paper, and gives no verdict on it: it has {listed(changes)}."


def _as_ours(claim: Claim, departure: str) -> Claim:
    """The same question, asked of another problem than the paper's."""
    source = "ours" if claim.source == "paper" else claim.source
    return dataclasses.replace(claim, source=source, note=f"{departure} {claim.note}".strip())


def _claims(request: Request, variant: Variant, stored: Migrated, published: Published) -> list[Claim]:
    claims = request.experiment.claims.check(variant.config, stored.tables)
    if variant.config.budget == "smoke":
        claims = [dataclasses.replace(claim, verdict="inconclusive", reason=SMOKE) for claim in claims]
    if departure := _departure(variant):
        claims = [_as_ours(claim, departure) for claim in claims]
    return list(map(published.beside, map(stored.judged, claims)))


@dataclasses.dataclass(frozen=True)
class _Printer:
    folder: Path
    printing: Printing

    def save(self, captioned: CaptionedFigure, suffix: str, stamp: str, *remarks: str) -> Section:
        see = " ".join(filter(None, [captioned.see, *remarks]))
        saved = save_figure(
            dataclasses.replace(captioned, see=see), self.folder, suffix, stamp, self.printing
        )
        if self.printing.adapted and is_crowded(captioned.figure):
            advice = "raise --width, or lower font.size in a --style file"
            print(f"Warning: text overlaps or is cut off in {captioned.name}; {advice}.", file=sys.stderr)
        return saved


def _section(
    request: Request, variant: Variant, setting: Setting, stored: Migrated, published: Published
) -> Section:
    experiment, (_, config, tables, claims) = request.experiment, setting
    findings = [*experiment.claims.findings(config, tables), *filter(None, [stored.note])]
    answers = experiment.answer(config, tables, {claim.id: claim for claim in claims}) or findings[:1]
    if config.budget == "smoke":
        answers = [f"No science here: {SMOKE}."]
        findings = [*answers, *findings]
    remark = published.remark(answers[0]) if answers else ""
    return {
        "label": variant.label,
        "budget": config.budget,
        "answers": [*answers, *filter(None, [_departure(variant), remark])],
        "published": remark,
        "findings": [*findings, *disagreements(claims)],
        "claims": [dataclasses.asdict(claim) for claim in claims],
    }


def _overview(request: Request, settings: list[Setting], printer: _Printer) -> Section:
    found = (request.experiment.overview or of_claims)(settings)
    name, printed, shown = f"{request.experiment.name}_{found.name}", found.printed, {}
    files = {f"{name}.csv": csv_text(found.table), f"{name}.tex": latex(printed, found.caption)}
    if found.caption:
        files[f"{name}.md"] = markdown(printed, found.caption)
        rows = printed.to_numpy().tolist()
        shown["table"] = {"header": list(printed.columns[1:]), "rows": rows, "caption": found.caption}
    for file, text in files.items():
        write(printer.folder / file, text)
    stamp = f"budget={', '.join(dict.fromkeys(setting.config.budget for setting in settings))}"
    return {"files": list(files), "figure": found.figure and printer.save(found.figure, "", stamp)} | shown


def draw(request: Request, stored: list[Migrated], folder: Path, printing: Printing) -> list[Section]:
    """A section of the report for each variant. The first also has the `overview` of them all."""
    printer, sections, settings = _Printer(folder, printing), [], []
    each = zip(request.variants, stored, request.short_labels(), request.suffixes(), strict=True)
    # A figure takes its style, and its way of reading text, as it is built.
    with matplotlib.rc_context(printing.parameters):
        for variant, own, label, suffix in each:
            budget = [f"budget={variant.config.budget}"] * ("budget" not in variant.swept)
            stamp, drawn = ", ".join(filter(None, [label, *budget])), request.experiment.figures.draw
            published = Published.of(request.experiment) if variant.plain_quick else Published()
            figures = [
                printer.save(one, suffix, stamp, own.caveats.get(one.name, ""), _departure(variant))
                for one in drawn(variant.config, own.tables | published.tables)
            ]
            heading = ". ".join(filter(None, [label, _departure(variant)]))
            claims = _claims(request, variant, own, published)
            settings.append(Setting(heading, variant.config, own.tables, claims))
            sections.append(_section(request, variant, settings[-1], own, published) | {"figures": figures})
        sections[0]["overview"] = _overview(request, settings, printer)
    return sections
