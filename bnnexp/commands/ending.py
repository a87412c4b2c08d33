"""The last lines on the terminal: the answer, what needs attention, and where to look."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bnnexp.report.words import WARNING, sentences
from bnnexp.runner.folder import RunFolder

MOST_ANSWERS, MOST_WARNINGS = 8, 4


def _at_most(count: int, lines: Sequence[str]) -> list[str]:
    more = f"The report has {len(lines) - count + 1} more of these."
    return list(lines) if len(lines) <= count else [*lines[: count - 1], more]


def _warnings(manifest: dict[str, Any], sections: list[dict[str, Any]]) -> Iterator[str]:
    """Those about the input too, which have scrolled away by now."""
    for variant, section in zip(manifest["variants"], sections, strict=True):
        yield from (note for note in variant["notes"] if note.startswith(WARNING))
        label = f" ({section['label']})" if section["label"] else ""
        yield from (line + label for line in section["findings"] if line.startswith(WARNING))


def _read(folder: RunFolder) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    return folder.read_manifest(), json.loads((folder.path / "report.json").read_bytes())


def of_one(folder: RunFolder) -> list[str]:
    """A sweep gives only the first sentence of each of its answers."""
    manifest, sections = _read(folder)
    answers = sections[0]["answers"]
    if len(sections) > 1:
        answers = [
            f"[{own['label']}] {sentences(text)[0]}" for own in sections for text in own["answers"][:1]
        ]
    saved = " and ".join(dict.fromkeys(f"{Path(name).parent}/" for name in manifest.get("files", [])))
    return [
        *(line for text in _at_most(MOST_ANSWERS, answers) for line in text.split("\n")),
        *_at_most(MOST_WARNINGS, list(dict.fromkeys(_warnings(manifest, sections)))),
        f"Open {folder.path / 'report.html'}" + f" (beside it are {saved})" * bool(saved),
    ]


def of_several(folders: Sequence[RunFolder]) -> list[str]:
    """A line for each experiment."""
    answers, warnings = [], []
    for manifest, sections in map(_read, folders):
        name = manifest["experiment"]
        answers += [f"{name}: {sentences(text)[0]}" for text in sections[0]["answers"][:1]]
        answers += [f"  {remark}" for remark in filter(None, [sections[0]["published"]])]
        warnings += [line.replace(WARNING, f"{WARNING}{name}: ", 1) for line in _warnings(manifest, sections)]
    return [*answers, *_at_most(MOST_WARNINGS, warnings)]
