"""Every experiment that draws the user's names does so as typed, and in the user's style."""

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
CURVES = pd.DataFrame(RNG.normal(size=(8, 6)), pd.Index(range(8), name="x"), [f"$c{n}$$" for n in "abcdef"])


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
    ("words", "table", "shown"),
    [
        (
            "meanfield_cost depth=0 data.path",
            pd.DataFrame({"$a$$": LABELS, "$y$$": X}),
            [*NAMES, "$a$$", "$y$$"],
        ),
        ("meanfield_cost depth=0 data.path", pd.DataFrame({"$a$$": X, "b": -(X**2), "y": LABELS}), NAMES),
        ("hmc_kl protocol=controlled depth=1 data.path", pd.DataFrame({"$a$$": X, "y": LABELS}), []),
        (
            "prior_transfer inference=meanfield data.path",
            pd.DataFrame({"$a$$": X[:5], "$y$$": X[:5] / 9}),
            [],
        ),
        ("warping target.path", CURVES.reset_index(), []),
    ],
    ids=["bands", "surfaces", "hmc_kl", "prior_transfer", "warping"],
)
def test_names_are_drawn_as_typed_and_in_both_styles(
    command, shell, rendered, monkeypatch, words, table, shown
):
    table.to_csv(shell.folder / "$t$$.csv", index=False)
    (shell.folder / "my.mplstyle").write_text("axes.facecolor: yellow\n")
    name = words.split()[0]
    with monkeypatch.context() as patch:
        patch.setattr("bnnexp.commands.publish.derive", lambda *_: [])
        command(*f"experiment={words}=$t$$.csv".split(), "budget=smoke", "workers=1")
    command("report", shell.out / name / "v001", "--style", "my.mplstyle")
    texts = [text for figure in rendered for text in figure.findobj(Text)]
    assert texts and set(shown) <= {text.get_text() for text in texts}
    assert not [text for text in texts if "$" in text.get_text() and text.get_parse_math()]
    for figure in rendered:
        assert to_hex(figure.axes[0].get_facecolor()) == "#ffff00"
    assert not any(
        axes.spines["top"].get_visible() for figure in list(rendered)[:1] for axes in figure.axes[:1]
    )
