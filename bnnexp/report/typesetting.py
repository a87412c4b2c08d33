"""A table for a paper, in LaTeX and in Markdown. Its first column heads groups of rows."""

import re
from typing import NamedTuple

import pandas as pd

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
_SPECIAL |= {"†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}", "±": r"$\pm$", "∞": r"$\infty$"}
MARKDOWN_MARK = "<!-- Written by bnnexp. -->\n"
# Each shrinks a captioned table, which is in box 0, if the page is too small for it.
FITTED = (
    r"\ifdim\wd0>\linewidth \sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
    r"\ifdim\dimexpr\ht0+\dp0\relax>0.76\textheight \sbox0{\resizebox*{!}{0.76\textheight}{\usebox0}}\fi",
)


class Number(NamedTuple):
    """A cell with a standard error."""

    value: str
    error: str = ""
    bold: bool = False
    marks: str = ""


def escaped(text: str) -> str:
    """LaTeX that prints this text."""
    plain = "".join(_SPECIAL.get(character, character) for character in " ".join(text.split()))
    return re.sub(r"([-`'!?])(?=[-`'])", r"\1{}", plain)  # these pairs are ligatures


def _latex_cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return escaped(cell)
    value = re.sub("^-", "$-$", escaped(cell.value))
    error = rf"{{\tiny$\pm${re.sub(r'^0(?=[.])', '', cell.error)}}}" if cell.error else ""
    marks = rf"\textsuperscript{{{escaped(cell.marks)}}}" if cell.marks else ""
    return (rf"\textbf{{{value}}}" if cell.bold else value) + error + marks


def _tabular(printed: pd.DataFrame) -> list[str]:
    """Each setting heads its rows, which keeps the table within a page's width."""
    columns = printed.columns[1:]
    lines = [
        rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
        r"\toprule",
        " & ".join(map(escaped, columns)) + r" \\",
    ]
    for label, rows in printed.groupby(printed.iloc[:, 0], sort=False):
        lines.append(r"\midrule")
        if label:
            lines.append(
                rf"\multicolumn{{{len(columns)}}}{{p{{0.9\linewidth}}}}{{\emph{{{escaped(str(label))}}}}} \\"
            )
        lines += [" & ".join(map(_latex_cell, row)) + r" \\" for row in rows.iloc[:, 1:].to_numpy().tolist()]
    return [*lines, r"\bottomrule"]


def latex(printed: pd.DataFrame, caption: str) -> str:
    """A `tabular`, or with a caption a whole `table`."""
    if not caption:
        lines = [r"{\small\setlength{\tabcolsep}{4pt}", *_tabular(printed), r"\end{tabular}}"]
        return LATEX_MARK + "\n".join([*lines, ""])
    lines = [
        r"% It also needs \usepackage{graphicx}.",
        r"\begin{table}[tp]",
        rf"\caption{{{escaped(caption)}}}",
        r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{0.9}",
        r"\sbox0{%",
        *_tabular(printed),
        r"\end{tabular}}",
        *FITTED,
        r"\usebox0",
        r"\end{table}",
    ]
    return LATEX_MARK + "\n".join([*lines, ""])


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _markdown_cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return _markdown_text(cell)
    return (
        (f"**{cell.value}**" if cell.bold else cell.value)
        + f" ± {cell.error}" * bool(cell.error)
        + cell.marks
    )


def markdown(printed: pd.DataFrame, caption: str) -> str:
    columns = printed.columns[1:]
    rows = [list(map(_markdown_text, columns)), ["---"] * len(columns)]
    for label, own in printed.groupby(printed.iloc[:, 0], sort=False):
        rows += [[f"*{_markdown_text(str(label))}*", *[""] * (len(columns) - 1)]] * bool(label)
        rows += [list(map(_markdown_cell, row)) for row in own.iloc[:, 1:].to_numpy().tolist()]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return MARKDOWN_MARK + "\n".join(["", *lines, "", _markdown_text(caption), ""])
