"""Several settings side by side: a table of verdicts, that table in LaTeX, and perhaps a figure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from bnnexp.claims import Claim
from bnnexp.report.style import CaptionedFigure
from bnnexp.runner.tables import Tables

LATEX_MARK = "% Written by bnnexp. It needs \\usepackage{booktabs}.\n"
# Under LaTeX's default font encoding, the last four would print as other signs.
_SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",  # after the end of a row, it would open an argument
    "]": "{]}",
    "*": "{*}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
# pdfLaTeX knows Greek only as mathematics.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega"
)
_SPECIAL |= {
    sign: rf"$\{name}$" for sign, name in zip("αβγδεζηθικλμνξπρστυφχψω", _GREEK.split(), strict=True)
}


class Setting(NamedTuple):
    """One run, or one variant of a sweep."""

    label: str  # the keys in which it differs from the others
    config: Any
    tables: Tables
    claims: list[Claim]


@dataclass(frozen=True)
class Overview:
    table: pd.DataFrame  # its first column is `setting`
    printed: pd.DataFrame  # the same as a paper would have it, in text
    figure: CaptionedFigure | None = None


def escaped(text: str) -> str:
    """LaTeX that prints this text."""
    plain = "".join(_SPECIAL.get(character, character) for character in " ".join(text.split()))
    return re.sub(r"([-`'!?])(?=[-`'])", r"\1{}", plain)  # these pairs are ligatures


def latex(printed: pd.DataFrame) -> str:
    """A `tabular`. Each setting heads its rows, which keeps the table within a page's width."""
    columns = printed.columns[1:]
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
        r"\toprule",
        " & ".join(map(escaped, columns)) + r" \\",
    ]
    for label, rows in printed.groupby("setting", sort=False):
        lines.append(r"\midrule")
        if label:
            lines.append(
                rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}{{\emph{{{escaped(str(label))}}}}} \\"
            )
        lines += [" & ".join(map(escaped, row)) + r" \\" for row in rows[columns].to_numpy().tolist()]
    return LATEX_MARK + "\n".join(
        [r"{\small\setlength{\tabcolsep}{4pt}", *lines, r"\bottomrule", r"\end{tabular}}", ""]
    )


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
