"""report.html and index.html: plain pages with relative links, which need no network and no script."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from bnnexp.errors import UserError
from bnnexp.migrations.runs import migrated_section
from bnnexp.report.papers import PAPERS, Paper
from bnnexp.report.words import cells_of, number, sentences
from bnnexp.runner.experiment import experiments
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder, complete_runs
from bnnexp.runner.manifest import table_file


class Notes(NamedTuple):
    own: list[str]  # for each claim, what no other says
    marks: list[list[int]]  # for each claim, its shared notes, numbered from 1
    shared: list[str]


def share(notes: Sequence[str]) -> Notes:
    """Sentences that the same claims hold become one shared note."""
    holders: dict[str, list[int]] = defaultdict(list)
    for index, note in enumerate(notes):
        for sentence in dict.fromkeys(sentences(note)) if note else ():
            holders[sentence].append(index)
    groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for sentence, indices in holders.items():
        groups[tuple(indices)].append(sentence)
    common = [indices for indices in groups if len(indices) > 1]
    return Notes(
        [" ".join(groups.get((index,), [])) for index in range(len(notes))],
        [[number for number, held in enumerate(common, 1) if index in held] for index in range(len(notes))],
        [" ".join(groups[indices]) for indices in common],
    )


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("bnnexp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "sentences": sentences, "share": share, "cells": cells_of}
    return environment.get_template(template).render(**values)


def _section(stored: dict[str, Any], main_figure: str) -> dict[str, Any]:
    """A section of report.json, with each figure's claims and the main figure first."""
    figures = [
        figure
        | {"claims": [claim for claim in stored["claims"] if claim["id"].startswith(tuple(figure["claims"]))]}
        for figure in stored["figures"]
    ]
    main = next((figure for figure in figures if figure["name"].startswith(main_figure)), None)
    return stored | {
        "findings": [line for line in stored["findings"] if line not in stored["answers"]],
        "figures": figures,
        "main": main or next(iter(figures), None),
    }


def _describe(folder: RunFolder) -> dict[str, Any]:
    manifest = folder.read_manifest()
    experiment, stored = experiments()[manifest["experiment"]], (folder.path / "report.json").read_bytes()
    files = {name: table_file(folder.path, name) for name in manifest["tables"]}
    return {
        "manifest": manifest,
        "summary": experiment.summary,
        "sections": [
            _section(migrated_section(own), experiment.schema.main_figure) for own in json.loads(stored)
        ],
        "tables": {name: file.name for name, file in files.items() if file.exists()},
        "files": [name for name in manifest.get("files", []) if (folder.path / name).exists()],
    }


def write_report(folder: RunFolder) -> None:
    write(folder.path / "report.html", _render("report.html", **_describe(folder)))


def _listed(out: Path, folder: RunFolder) -> dict[str, Any]:
    manifest = folder.read_manifest()
    budgets = dict.fromkeys(variant["config"]["budget"] for variant in manifest["variants"])
    path = folder.path.relative_to(out).as_posix()
    return {"folder": folder, "path": path, "manifest": manifest, "budget": ", ".join(budgets)}


def _shown(out: Path, folders: list[RunFolder]) -> dict[str, Any] | None:
    """Of an experiment's runs, newest first: the first that is no smoke run, or else the first."""
    listed = [_listed(out, folder) for folder in folders]
    for run in sorted(listed, key=lambda run: run["budget"] == "smoke"):
        # Another run's damaged folder must not fail this one.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, UserError):
            return (
                run | _describe(run["folder"]) | {"others": [other for other in listed if other is not run]}
            )
    return None


def _of_paper(paper: Paper, runs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A sweep stands by its first section. Figures that a run lacks are simply absent."""
    own = [runs[name] for name in paper.experiments if name in runs]
    figures = [
        figure | {"run": run}
        for run in own
        for figure in run["sections"][0]["figures"]
        if figure["name"].startswith(f"{paper.key}_fig")
    ]
    return paper._asdict() | {"runs": own, "figures": sorted(figures, key=lambda figure: figure["name"])}


def write_index(out: Path, folders: dict[str, list[RunFolder]] | None = None) -> None:
    """Over the given runs of each experiment, newest first, or else all the complete ones."""
    if folders is None:
        folders = {name: complete_runs(out / name) for name in experiments() if (out / name).is_dir()}
    runs = {name: run for name, own in folders.items() if (run := _shown(out, own))}
    papers = [found for paper in PAPERS if (found := _of_paper(paper, runs))["runs"]]
    own = [run for name, run in runs.items() if not any(name in paper.experiments for paper in PAPERS)]
    write(out / "index.html", _render("index.html", papers=papers, own=own))
