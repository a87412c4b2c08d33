import shutil
import subprocess

import pandas as pd
import pytest

from bnnexp.report.typesetting import Number, escaped, latex

HOSTILE = r"[a] *b \input{c} 5% & $d_e^f ~ #g <h|i> j--k"


def test_no_character_of_the_users_keeps_a_meaning_in_latex():
    assert escaped("\\input{a}\n50% & b--c") == r"\textbackslash{}input\{a\} 50\% \& b-{}-c"


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)
@pytest.mark.parametrize("caption", ["", "50% ± † ‡ §"])
def test_latex_prints_the_users_text_as_it_stands(tmp_path, caption):
    cells = {
        "setting": HOSTILE,
        "method": [HOSTILE, HOSTILE],
        "verdict": ["β agrees", Number("-1", "0.2", True, "†")],
    }
    table = latex(pd.DataFrame(cells), caption)
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\small"
    (tmp_path / "t.tex").write_text(f"{start}\n{table}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = "".join(subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path, text=True).split())
    assert text.count("[a]*b\\input{c}5%&") == text.count("j--k") == 3
