"""Several settings side by side: a table, that table as a paper would have it, and perhaps a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from bnnexp.claims import Claim
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables


class Setting(NamedTuple):
    """One run, or one variant of a sweep."""

    label: str  # the keys in which it differs from the others
    config: Any
    tables: Tables
    claims: list[Claim]


@dataclass(frozen=True)
class Overview:
    table: pd.DataFrame  # its first column is `setting`
    printed: pd.DataFrame  # the same for `typesetting`, in text and `Number`s
    figure: CaptionedFigure | None = None
    name: str = "verdicts"  # of its files, after the experiment's
    caption: str = ""  # with one, the table is also in the report and in Markdown


def of_claims(settings: Sequence[Setting]) -> Overview:
    """For an experiment that has no overview of its own."""
    rows = [
        (setting.label, claim.id, claim.value, claim.low, claim.high, claim.verdict)
        for setting in settings
        for claim in setting.claims
    ]
    table = pd.DataFrame(rows, columns=["setting", "claim", "value", "low", "high", "verdict"])
    values = ["–" if pd.isna(value) else f"{value:.3g}" for value in table.value]
    return Overview(table, table.drop(columns=["low", "high"]).assign(value=values))
