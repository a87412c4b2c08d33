import re
from dataclasses import replace

import numpy as np
import pytest

from bnnexp.errors import UserError
from bnnexp.experiments.prior_transfer.compute import plan
from bnnexp.warping.processes import AbsoluteValues
from bnnexp.warping.weight_mixture import WeightMixture


@pytest.fixture
def planned(configure):
    return lambda *keys: plan(configure("prior_transfer", "budget=smoke", *keys))


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("x,y\n-2,0.5\n3,1\n", []),
        ("3,1\n-2,0.5\n", []),
        ("Y;X\n0,5;-2\n1;3\n", []),
        ("y,time\n0.5,-2\n1,3\n", []),
        ("name,y,x\na,0.5,-2\nb,1,3\nc,NA,4\n", []),
        ("height,time\n0.5,-2\n1,3\n", ["data.x=time"]),
        ("x,y\n0.5,-2\n1,3\n", ["data.y=x"]),
        ("a,b,c\n7,0.5,-2\n7,1,3\n", ["data.x=3", "data.y=b"]),
    ],
)
def test_the_same_points_however_the_columns_are_given(planned, saved, text, keys):
    points = planned(saved(text), *keys).units[0].params.data
    assert (points.x.tolist(), points.y.tolist()) == ([-2, 3], [0.5, 1])


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("x\n1\n2\n", [], "one column"),
        ("a,b,c\n1,2,3\n", [], "data.x and data.y"),
        ("a,b\n1,2\n", ["data.x=a", "data.y=1"], "are both"),
        ("x,y\n1,2\n2,high\n3,1\n", [], "line 3"),
        ("x,y\n1,NA\nNA,2\n", [], "No row"),
        ("x,y\n2019,1\n2020,2\n", [], r"2020 is far outside .*\[-10, 10\]"),
        ("x,y\n1,1\n2,4000\n", [], "y = 4000"),
        ("x,y\n" + "1,1\n" * 501, [], "at most 500"),
        ("x,y\n1,1\n", ["noise=1e-9"], "out of scale"),
    ],
    ids=range(9),
)
def test_bad_points_are_refused_with_the_cause(planned, saved, text, keys, message):
    with pytest.raises(UserError, match=message):
        planned(saved(text), *keys)


def test_doubtful_points_are_named_once(planned, saved):
    notes = "\n".join(planned(saved("x,y\n10.5,1\n1,2\n1,-2\n3,\n")).notes)
    assert [notes.count(text) for text in ("outside the prior's", "improbable", "missing cell: 1")] == [
        1,
        1,
        1,
    ]
    assert "Warning" not in "".join(planned(saved("x,y\n10,1\n1,-1\n")).notes)


def test_a_column_without_a_file_is_refused(planned):
    with pytest.raises(UserError, match=r"give data\.path too"):
        planned("data.x=time")


def test_the_default_noise_is_a_tenth_of_the_targets_spread(planned, saved, linear_prior):
    assert planned().units[0].params.noise == 0.1
    assert planned(saved(linear_prior)).units[0].params.noise == pytest.approx(60, rel=0.01)


def test_a_mixture_or_a_prior_without_an_exact_posterior_is_refused(planned, saved, linear_prior):
    mixture = WeightMixture(np.full(2, 0.5), np.zeros((2, 2)), np.ones((2, 2, 1)), np.ones(2))
    with pytest.raises(UserError, match="is a mixture"):
        planned(saved(replace(linear_prior, density=mixture)))
    with pytest.raises(UserError, match="no exact posterior"):
        planned(saved(replace(linear_prior, target=AbsoluteValues(-2.0, 4.0))))


def test_columns_that_look_swapped_get_a_warning(planned, saved):
    path = saved("height,time\n0.1,1\n0.3,2\n0.2,3\n-0.4,4\n0,5\n")
    assert re.search(r"Warning: .*'time'.*data\.x", "\n".join(planned(path).notes))
    assert not re.search(r"Warning: .*data\.x", "\n".join(planned(path, "data.x=time").notes))
