import matplotlib
import numpy as np
import pytest

from bnnexp.report.figures import is_crowded, save_figure
from bnnexp.report.printing import Printing
from bnnexp.report.style import STYLE, CaptionedFigure, page_panels


@pytest.mark.parametrize(("scale", "top"), [("log", 1000), ("log", 3), ("symlog", 100)])
def test_a_saved_figure_has_plain_ticks_and_a_visible_stamp(tmp_path, scale, top):
    with matplotlib.rc_context(STYLE):
        figure, [[axes]] = page_panels(1, 1, 2.6)
        axes.plot([1, top])
        axes.set_yscale(scale)
        save_figure(
            CaptionedFigure("captioned", figure, "", "", ()), tmp_path, "", "budget=quick", Printing()
        )
        labels = [label.get_text() for label in axes.get_yticklabels(which="both")]
    assert "1" in labels and not any("$" in label for label in labels)
    strip = matplotlib.image.imread(tmp_path / "captioned.png")[-20:, :, :3]
    assert np.any(strip < 0.7)


@pytest.mark.slow
@pytest.mark.parametrize(("fallback", "boxed"), [([], True), (["STIXGeneral"], False)])
def test_a_label_that_no_font_can_draw_is_given_in_the_caption(tmp_path, fallback, boxed):
    label = "⌖ 1"  # of the fonts that come with matplotlib, STIX has it and the usual one does not
    with matplotlib.rc_context(STYLE | {"font.family": ["sans-serif", *fallback]}):
        figure, [[axes]] = page_panels(1, 1, 2.6)
        axes.set_xticks([0, 1], [label, "Größe"])
        caption = save_figure(CaptionedFigure("captioned", figure, "", "", ()), tmp_path, "", "", Printing())
    assert (label in caption["see"]) == boxed
    assert ("no installed font" in figure.texts[0].get_text()) == boxed


@pytest.mark.parametrize(
    ("title", "crowded"), [("short", False), ("a title that is far too long " * 3, True)]
)
def test_text_that_does_not_fit_is_noticed(tmp_path, title, crowded):
    with matplotlib.rc_context(STYLE):
        figure, axes = page_panels(1, 2, 1.5)
        axes[0, 0].set_title(title)
        save_figure(CaptionedFigure("captioned", figure, "", "", ()), tmp_path, "", "", Printing())
        assert is_crowded(figure) == crowded
