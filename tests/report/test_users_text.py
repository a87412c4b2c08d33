"""The user's names are drawn as typed, and in the user's style. All experiments draw through one function."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

pytestmark = pytest.mark.slow
NAMES = ["$$", "$5-$19", r"$\no_such$"]
RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, 36).round(2)
LABELS = np.resize(NAMES, 36)


@pytest.fixture
def rendered(monkeypatch):
    """The figures that have been saved, each really rendered."""
    figures, save = {}, Figure.savefig

    def saving(figure, path, **options):
        figures[figure] = None
        save(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", saving)
    return figures


@pytest.mark.parametrize(
    ("table", "shown"),
    [
        ({"$a$$": LABELS, "$y$$": X}, [*NAMES, "$a$$", "$y$$"]),
        ({"$a$$": X, "b": -(X**2), "y": LABELS}, NAMES),
    ],
    ids=["bands", "surfaces"],
)
def test_names_are_drawn_as_typed_and_in_both_styles(command, shell, rendered, monkeypatch, table, shown):
    pd.DataFrame(table).to_csv(shell.folder / "$t$$.csv", index=False)
    (shell.folder / "my.mplstyle").write_text("axes.facecolor: yellow\n")
    with monkeypatch.context() as patch:
        patch.setattr("bnnexp.commands.publish.derive", lambda *_: [])
        command("experiment=meanfield_cost", "depth=0", "data.path=$t$$.csv", "budget=smoke", "workers=1")
    command("report", shell.out / "meanfield_cost/v001", "--style", "my.mplstyle")
    texts = [text for figure in rendered for text in figure.findobj(Text)]
    assert texts and set(shown) <= {text.get_text() for text in texts}
    assert not [text for text in texts if "$" in text.get_text() and text.get_parse_math()]
    for figure in rendered:
        assert to_hex(figure.axes[0].get_facecolor()) == "#ffff00"
    assert not any(
        axes.spines["top"].get_visible() for figure in list(rendered)[:1] for axes in figure.axes[:1]
    )
