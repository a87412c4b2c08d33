"""Captions, answers and findings, each experiment's in one template that can be read as prose.

A `prose.md` has a section under each line `# name`, and each section is a Jinja template. A blank line ends a
paragraph, and other line breaks are spaces. Lines that start with `|` are a table, whose first row is its
header. A figure's section has the parts `## title`, `## see`, and perhaps `## paper` and `## settings`.
Any section may call the macros of the text above the first one, and may `{% include %}` another by its name.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from bnnexp.report import words
from bnnexp.report.methods import style_of
from bnnexp.report.style import CaptionedFigure

# It stands for the template's own blank lines, since a tag that gives nothing may leave another.
BREAK = "¶"
FILTERS = {
    "number": words.number,
    "span": words.span,
    "layers": words.layers,
    "listed": words.listed,
    "capital": words.capital,
    "activation": words.activation_label,
    "case": words.case_label,
    "prior": words.prior_label,
    "method": lambda name: style_of(name).label,
    "as": format,
}


def _as_text(value: object) -> Markup:
    """A value may be the user's text, so its spaces and bars must not shape a paragraph or a table."""
    if isinstance(value, Markup):  # what a macro gave
        return value
    return Markup(re.sub(rf"[&| \t\n{BREAK}]", lambda found: f"&#{ord(found[0])};", str(value)))


def _sections(text: str) -> dict[str, str]:
    """Each part of a figure's section is named `section/part`."""
    macros, *rest = re.split(r"^(##?) (\w+)$", text, flags=re.MULTILINE)
    found, section = {}, ""
    for level, name, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        section = name if level == "#" else section
        found[name if level == "#" else f"{section}/{name}"] = macros.strip() + re.sub(
            r"\n\s*\n", f"\n{BREAK}\n", body.strip()
        )
    return found


@cache
def _templates(package: str, file: str) -> Environment:
    environment = Environment(
        loader=DictLoader(_sections((files(package) / file).read_text(encoding="utf-8"))),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    return environment


def _plain(text: str) -> str:
    return html.unescape(re.sub(r"[ \t\n]+", " ", text).strip(" "))


def _table(block: str) -> str:
    """As Markdown, in columns that line up on a terminal. `words.cells_of` reads it back."""
    lines = [line.removeprefix("|").removesuffix("|") for line in re.split(r"\s*\n\s*", block)]
    rows = [
        [" ".join(_plain(cell).split()).replace("|", r"\|") for cell in line.split("|")] for line in lines
    ]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


@dataclass(frozen=True)
class Prose:
    package: str
    file: str = "prose.md"

    def paragraphs(self, section: str, /, **values: Any) -> list[str]:
        """And tables. One that comes out empty is left out."""
        text = _templates(self.package, self.file).get_template(section).render(**values)
        blocks = filter(None, map(str.strip, text.split(BREAK)))
        return [_table(block) if block.startswith("|") else _plain(block) for block in blocks]

    def text(self, section: str, /, **values: Any) -> str:
        """As one paragraph."""
        return " ".join(self.paragraphs(section, **values))

    def figure(
        self, name: str, figure: Figure, tables: Sequence[str], claims: Sequence[str] = (), /, **values: Any
    ) -> CaptionedFigure:
        """With the caption in the section of that name."""
        known = _templates(self.package, self.file).list_templates()
        parts = {
            part: self.text(f"{name}/{part}", **values)
            for part in ("title", "see", "paper", "settings")
            if f"{name}/{part}" in known
        }
        return CaptionedFigure(name, figure, tables=tuple(tables), claims=tuple(claims), **parts)
