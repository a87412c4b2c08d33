import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm, uniform

from bnnexp.experiments.product_matrix.figures.trained import _magnify_low_bars


@pytest.mark.parametrize(("wide", "labels"), [(0.0, []), (0.07, ["grey, × 50:\n7% of the draws"])])
def test_a_mode_too_low_to_see_is_magnified_and_weighed(wide, labels):
    x, axes = pd.Series(np.linspace(-1, 0.1, 1101)), Figure().add_subplot()
    density = pd.Series((1 - wide) * uniform.pdf(x, -0.0055, 0.01) + wide * norm.pdf(x, -0.5, 0.1))
    _magnify_low_bars(axes, x, density)
    assert [text.get_text() for text in axes.texts] == labels
    assert [line.get_ydata()[500] for line in axes.lines] == pytest.approx([50 * density[500]] * len(labels))
