"""report.html and index.html: plain pages with relative links, which need no network and no script."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bnnexp.errors import UserError
from bnnexp.runner.experiment import experiments
from bnnexp.runner.files import write
from bnnexp.runner.folder import RunFolder, newest_complete


def number(value: float | None) -> str:
    """Three significant digits, and whole numbers in full up to a million."""
    if value is None:
        return "–"
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}").replace("-", "−")


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("bnnexp.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment.get_template(template).render(**values)


def _describe(folder: RunFolder) -> dict[str, Any]:
    manifest = folder.read_manifest()
    return {
        "manifest": manifest,
        "summary": experiments()[manifest["experiment"]].summary,
        "sections": json.loads((folder.path / "report.json").read_bytes()),
        "tables": [name for name in manifest["tables"] if (folder.path / "tables" / f"{name}.csv").exists()],
        "files": [name for name in manifest.get("files", []) if (folder.path / name).exists()],
    }


def write_report(folder: RunFolder) -> None:
    write(folder.path / "report.html", _render("report.html", **_describe(folder)))


def write_index(out: Path, folders: list[RunFolder] | None = None) -> None:
    """Over the given runs, or else the newest complete run of each experiment."""
    if folders is None:
        homes = [out / name for name in experiments() if (out / name).is_dir()]
        folders = [folder for folder in map(newest_complete, homes) if folder]
    runs = []
    for folder in folders:
        # Another run's damaged folder must not fail this one.
        with suppress(OSError, ValueError, UserError):
            runs.append({"path": folder.path.relative_to(out).as_posix(), **_describe(folder)})
    write(out / "index.html", _render("index.html", runs=runs))
