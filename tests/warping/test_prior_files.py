import io
import random
import time
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bnnexp
from bnnexp.errors import UserError
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.warping.covariance_functions import CovarianceFunction
from bnnexp.warping.function_prior import FunctionPrior
from bnnexp.warping.primary import Primary
from bnnexp.warping.prior_files import prior_bytes
from bnnexp.warping.processes import AbsoluteValues, Examples, GaussianProcess
from bnnexp.warping.weight_mixture import WeightMixture


def made_up(target, rank=2):
    rng = np.random.default_rng(0)
    primary = Primary(Perceptron((1, 2, 1), "leaky", 0.1), 0.1, 1 / 3, 5e3, 7.0)
    density = WeightMixture(np.array([0.3, 0.7]), rng.random((2, 7)), rng.random((2, 7, rank)), rng.random(7))
    return FunctionPrior("mixture", target, (-1.0, 2.5), primary, density)


GOOD = prior_bytes(made_up(Examples(5)))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("priors") / "prior.npz"

    def load(content):
        path.write_bytes(content)
        return bnnexp.load_prior(path)

    return load


def edited(**changes):
    arrays, file = dict(np.load(io.BytesIO(GOOD))), io.BytesIO()
    for name, change in changes.items():
        arrays[name] = change(arrays[name]) if callable(change) else change
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
    return file.getvalue()


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize(
    "target",
    [
        GaussianProcess(CovarianceFunction("matern", 2.0, nu=0.5), 3.0),
        AbsoluteValues(-1.0, 2.5),
        Examples(12),
    ],
)
def test_a_prior_comes_back_as_it_was_saved(load, target, rank):
    saved = made_up(target, rank)
    loaded = load(prior_bytes(saved))
    assert (loaded.name, loaded.target, loaded.interval) == (saved.name, target, saved.interval)
    np.testing.assert_array_equal(loaded.functions([0.0, 1.0], 5, seed=1), saved.functions([0, 1], 5, seed=1))


def test_the_bytes_do_not_depend_on_the_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert prior_bytes(made_up(Examples(5))) == GOOD


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a saved prior"),
        (b"x,y\n1,2\n", "not a saved prior"),
        (edited(format=None), "not a saved prior"),
        (edited(format="something else"), "not a saved prior"),
        (edited(version=2, means=None), "format 2.*Upgrade"),
        (edited(version="one"), "no format version"),
        (GOOD[:-40], "damaged"),
        (edited(sd=None), "lacks sd"),
        (edited(sd=np.array([{}], dtype=object)), "damaged"),
        (edited(description="{"), "description"),
        (edited(description=lambda text: str(text).replace("leaky", "swish")), "activation 'swish'"),
        (edited(description=lambda text: str(text).replace("[1, 2, 1]", "[2, 2, 1]")), "one input"),
        (edited(description=lambda text: str(text).replace("2.5", "-2.5")), "interval is empty"),
        (edited(means=lambda means: means * np.nan), "finite"),
        (edited(means=np.full((2, 7), "a")), "finite"),
        (edited(factors=lambda factors: factors[:, 1:]), "7 weights"),
        (edited(shares=lambda shares: 2 * shares), "sum to 1"),
        (edited(sd=np.zeros(7)), "not positive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(load, content, message):
    with pytest.raises(UserError, match=message):
        load(content)


@given(st.lists(st.integers(0, len(GOOD) - 1), min_size=20, max_size=20), st.integers(1, 255))
def test_a_changed_byte_is_noticed_or_harmless(load, places, flip):
    for place in places:
        try:
            loaded = load(GOOD[:place] + bytes([GOOD[place] ^ flip]) + GOOD[place + 1 :])
        except UserError:
            continue
        assert prior_bytes(loaded) == GOOD


@pytest.mark.filterwarnings("error")
def test_a_damaged_part_of_a_sound_archive_is_loaded_or_refused(load):
    rng, archive, refused = random.Random(0), zipfile.ZipFile(io.BytesIO(GOOD)), 0
    for part in archive.namelist() * 25:
        content, file = archive.read(part), io.BytesIO()
        place = rng.randrange(len(content))
        piece = rng.choice([b"", b"9", b"-", b"(", b"9" * 12, rng.randbytes(1)])
        with zipfile.ZipFile(file, "w") as damaged:
            for name in archive.namelist():
                changed = content[:place] + piece + content[place + rng.choice([1, 1, 10_000]) :]
                damaged.writestr(name, changed if name == part else archive.read(name))
        try:
            assert load(file.getvalue()).density.means.shape == (2, 7)
        except UserError:
            refused += 1
    assert refused > 100


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "none.npz", tmp_path):
        with pytest.raises(ValueError, match=f"Cannot read.*{path}"):
            bnnexp.load_prior(path)
