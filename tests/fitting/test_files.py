import io
import json
import random
import zipfile

import numpy as np
import pytest

import bnnexp
from bnnexp.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")


@pytest.fixture
def saved(regressor, tmp_path):
    regressor.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("method", ["laplace", "meanfield"])
@pytest.mark.parametrize("classes", [[3, 1, 20], [True, False], ["b", "1"]])
def test_a_classifier_comes_back_with_its_labels_and_settings(homes, tmp_path, method, classes):
    x, y = homes[0], np.resize(classes, 90)
    model = bnnexp.BayesianClassifier(method=method, depth=1, width=2, steps=300, restarts=1).fit(x, y)
    model.save(tmp_path / "m")
    loaded = bnnexp.load_model(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    assert loaded.get_params() == model.get_params() and loaded.diagnostics_ == model.diagnostics_


def test_the_file_holds_plain_arrays_and_no_training_row(saved, homes):
    with np.load(saved, allow_pickle=False) as arrays:
        assert all(len(homes[1]) not in arrays[name].shape for name in arrays)
        assert arrays["version"] == 3 and "rhat" in json.loads(str(arrays["diagnostics"]))


def replacing(old, new):
    return {"description": lambda text: str(text).replace(old, new)}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"format": lambda _: "bnnexp prior"}, "not a saved model"),
        ({"version": lambda _: 4}, "format 4.*Upgrade"),
        (replacing("langevin", "os"), "method.*setting"),
        (replacing('"sizes": [8', '"sizes": [9'), "do not fit"),
        (replacing('"learned_noise"', '"bernoulli"'), "do not fit"),
        (replacing("schema", "source"), "description"),
        ({"draws": lambda draws: draws[..., 1:]}, "do not fit"),
        ({"draws": lambda draws: draws[:0]}, "do not fit"),
        ({"draws": lambda draws: draws * np.nan}, "do not fit"),
        (replacing('"learned_noise"', '"poisson"'), "method.*setting"),
        ({"reason": lambda _: '{"code": "unmixed", "facts": {}}'}, "do not fit"),
        ({"diagnostics": lambda _: "[]"}, "do not fit"),
    ],
)
def test_a_damaged_foreign_or_newer_file_is_refused_with_its_cause(saved, changes, said):
    with np.load(saved) as archive:
        arrays = {name: changes.get(name, np.asarray)(archive[name]) for name in archive}
    np.savez(saved, **arrays)
    with pytest.raises(UserError, match=said):
        bnnexp.load_model(saved)


def test_no_damage_gives_a_traceback(saved):
    good, rng, refused = saved.read_bytes(), random.Random(0), 0
    archive = zipfile.ZipFile(io.BytesIO(good))
    for part in ["description.npy"] * 150 + archive.namelist() * 10:
        content, step = archive.read(part), 4 if part == "description.npy" else 1
        place = rng.randrange(len(content) if step == 4 else min(len(content), 200)) // step * step
        with zipfile.ZipFile(saved, "w") as damaged:
            for name in archive.namelist():
                changed = content[:place] + rng.choice([b"0", b"9", b"-", b" "]) + content[place + 1 :]
                damaged.writestr(name, changed if name == part else archive.read(name))
        try:
            assert bnnexp.load_model(saved).n_features_in_ == 4
        except UserError:
            refused += 1
    assert refused > 150
    for content in (b"", good[:-30], rng.randbytes(500), b"PK" + rng.randbytes(500)):
        saved.write_bytes(content)
        with pytest.raises(UserError, match=r"damaged|not a saved model"):
            bnnexp.load_model(saved)


def test_a_file_over_the_limit_is_refused_before_it_is_unpacked(saved, monkeypatch):
    with np.load(saved) as archive:
        arrays = dict(archive)
    np.savez_compressed(saved, **arrays, padding=np.zeros(10**6))
    monkeypatch.setattr("bnnexp.data.archives.MAX_BYTES", 10**6)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(UserError, match=r"unpacks.*limit"):
        bnnexp.load_model(saved)


def test_saving_replaces_a_model_and_nothing_else(regressor, saved):
    saved.write_bytes(saved.read_bytes()[:-30])
    regressor.save(saved)
    assert bnnexp.load_model(saved).n_features_in_ == 4
    saved.write_text("a,b\n1,2\n")
    with pytest.raises(UserError, match=r"not a saved model.*kept"):
        regressor.save(saved)
    assert saved.read_text() == "a,b\n1,2\n"
