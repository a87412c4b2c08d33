"""Figures of a stored run that can no longer be drawn. They stay in its folder and in its report."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from bnnexp.migrations.migrated import Migrated

KEPT = "An older bnnexp drew this figure, and it can no longer be redrawn."
EARLIER = "_earlier"  # ends its name where what is left of it is still drawn


def _stored_figures(run: Path, index: int) -> list[dict[str, Any]]:
    """Of one variant, as report.json has them. A redraw is also how a damaged report.json is mended."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        figures = json.loads((run / "report.json").read_bytes())[index]["figures"]
        fields = "name", "title", "see", "settings", "inches", "tables"
        return [
            {field: figure[field] for field in fields} | {"age": figure.get("age")}
            for figure in figures
            if Path(figure["name"]).name == figure["name"]
        ]
    return []


def _set_aside(folder: Path, name: str, new_name: str) -> None:
    for ending in (".png", ".pdf"):
        old, new = folder / (name + ending), folder / (new_name + ending)
        if old.exists() and not new.exists():
            old.rename(new)


def keep_figures(
    run: Path, index: int, stored: Migrated, drawn: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """The captions of a variant's figures: those `drawn`, and then those kept.

    Call it before the new figures are written, since it moves aside any that they would replace. Each
    caption gains an `age`, so that the next redraw knows which figures an older bnnexp drew.
    """
    if not stored.retired_figures:
        return drawn
    redrawn, kept = {figure["name"].partition("__")[0] for figure in drawn}, []
    for figure in _stored_figures(run, index):
        stem, *suffix = figure["name"].partition("__")
        if figure["age"] is None and stem in stored.retired_figures:
            name = "".join([stem + EARLIER * (stem in redrawn), *suffix])
            _set_aside(run / "figures", figure["name"], name)
            title, see = (
                f"{figure['title']} (retired)",
                f"{KEPT} {stored.note} Its caption was: {figure['see']}",
            )
            figure |= {"name": name, "title": title, "see": see, "age": "kept"}
        if figure["age"] == "kept" and (run / "figures" / f"{figure['name']}.png").exists():
            kept.append(figure | {"paper": "", "claims": []})
    return [*(figure | {"age": "redrawn"} for figure in drawn), *kept]
