import re
from dataclasses import replace

import pytest

from bnnexp.cli.keys import keys_of
from bnnexp.cli.requests import Arguments, requests
from bnnexp.errors import UserError
from bnnexp.experiments.warping.compute import plan
from bnnexp.experiments.warping.settings import AUTHORS
from bnnexp.experiments.warping.study import study_case
from bnnexp.fitting.keys import FitKeys
from bnnexp.numerics.seeds import digest
from bnnexp.warping.cases import fit_case
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.processes import AbsoluteValues, GaussianProcess


def fits(config):
    return [unit for unit in plan(config).units if unit.function is fit_case]


@pytest.mark.parametrize(
    ("overrides", "name", "target"),
    [
        (
            "activation=relu target=rbf target.lengthscale=3",
            "relu_rbf",
            GaussianProcess(CovarianceFunction("rbf", 1, 3)),
        ),
        ("activation=sin target.mean=-4", "sin_rbf", GaussianProcess(CovarianceFunction("rbf"), -4)),
        (
            "target=periodic target.period=5",
            "tanh_periodic",
            GaussianProcess(CovarianceFunction("periodic", 1, 1, 5)),
        ),
        ("target=abs interval=[0,5] target.scale=1000", "tanh_abs", AbsoluteValues(0, 5, 1000)),
    ],
)
def test_either_key_makes_one_row(configure, overrides, name, target):
    (unit,) = fits(configure("warping", *overrides.split()))
    assert (unit.params.name, unit.params.target) == (name, target)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("target=abs target.lengthscale=3", "does not apply"),
        ("target=rbf target.path=curves.csv", "does not apply"),
        ("preset=theirs", "'ours' or 'authors'"),
        ("target=curves", "needs target.path"),
        ("target=matern target.nu=2", "0.5, 1.5 or 2.5"),
        ("interval=[3,1]", "interval.*below"),
        ("width=200", "lower width or depth"),
        ("target.mean=1e14", "rounding"),
    ],
)
def test_keys_that_make_no_sense_are_refused(configure, overrides, message):
    with pytest.raises(UserError, match=message):
        plan(configure("warping", *overrides.split()))


def test_a_grid_too_coarse_for_the_target_is_noted(configure):
    assert not plan(configure("warping")).notes
    for overrides in ("target=rbf interval=[0,500]", "target=periodic target.period=0.4"):
        assert "Raise points" in plan(configure("warping", *overrides.split())).notes[0]


def rows_by_setting(config):
    found = {}
    for study in (unit.params for unit in plan(config).units if unit.function is study_case):
        found.setdefault(study.setting, []).append(digest(replace(study.case, diagonal_only=False)))
    return found


@pytest.mark.parametrize(("setting", "key"), [("width 8", "width=8"), (AUTHORS, "preset=authors")])
def test_a_listed_setting_is_what_its_key_would_run(configure, setting, key):
    default, other = (rows_by_setting(configure("warping", *keys)) for keys in ([], [key]))
    assert (default[setting], default[""]) == (other[""], other["width 20"])
    assert len(default) == len(other) == 4


def test_the_authors_preset_has_the_settings_of_their_code(configure):
    row = fits(configure("warping", "preset=authors"))[1].params
    assert (row.name, row.architecture.sizes, row.training.steps) == ("bump_periodic", (1, 50, 1), 200)
    assert row.target.kernel([0, 12.5]).ravel()[:2] == pytest.approx([0.5, 0.5 * 2.718282 ** (-2 / 25)])
    assert fits(configure("warping", "preset=authors", "width=9"))[1].params.architecture.sizes == (1, 9, 1)


@pytest.mark.parametrize("activation", keys_of(FitKeys)["activation"].choices)
def test_it_takes_every_activation_of_fit(configure, activation):
    (unit,) = fits(configure("warping", f"activation={activation}"))
    assert unit.params.architecture.activation == activation


def test_intervals_that_look_like_a_box_are_refused_and_one_is_said_to_be_of_one_input(configure):
    with pytest.raises(UserError, match=r"dimensions.*'interval=\[-2, 2\]'"):
        configure("warping", "target=rbf", "interval=[[-2,2],[-2,2]]")
    [request] = requests(Arguments({"experiment": "warping", "interval": "[[-2,2],[0,1]]"}))
    assert len(request.variants) == 2 and re.match("Warning: .*dimensions", *request.notes)
    (note,) = plan(configure("warping", "target=rbf", "interval=[-2,2]")).notes
    assert "one input" in note and "[-2, 2]" in note
