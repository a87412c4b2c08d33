import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.errors import UserError
from bnnexp.problems.keys import SplitKeys
from bnnexp.problems.table import file_problem

RNG = np.random.default_rng(0)
X, Y = RNG.integers(0, 256, (60, 2, 3, 4), np.uint8), np.arange(60) % 3
CLEAN = {"x": X[:40], "y": Y[:40], "x_test": X[40:], "y_test": Y[40:]}


def split_of(path):
    return file_problem(str(path), SplitKeys(path=str(path))).split(0, 0)


@pytest.fixture
def read(tmp_path):
    def read(arrays, save=np.savez):
        save(tmp_path / "a.npz", **{name: own for name, own in arrays.items() if own is not None})
        return split_of(tmp_path / "a.npz")

    return read


def test_all_pixels_and_channels_share_the_training_rows_scaling(read):
    data = read(CLEAN).data
    x, y = data.encoded(data.test)
    np.testing.assert_allclose(x, ((X[40:] - X[:40].mean()) / X[:40].std()).reshape(20, -1), atol=1e-6)
    assert y.tolist() == Y[40:].tolist() and data.encoding.shape == (2, 3, 4)


def test_the_columns_of_two_axes_are_scaled_each_by_itself(read):
    data = read({"x": X[:, 0, 0] * [1, 10, 100, 1000], "y": Y}).data
    assert data.encoded(data.train)[0].std(axis=0) == pytest.approx(np.ones(4))


@pytest.mark.parametrize(
    "arrays",
    [
        {name.upper(): own for name, own in CLEAN.items()},
        {"X_train": X[:40], "y_train": Y[:40], "X_test": X[40:], "y_test": Y[40:]},
        CLEAN | {"y": Y[:40, None], "y_test": Y[40:].astype(np.float32)},
        CLEAN | {"x": np.asfortranarray(X[:40].astype(">f4")), "x_test": X[40:].astype(np.float16)},
        CLEAN | {"y": Y[:40].astype("S1"), "y_test": Y[40:].astype(str)},
        CLEAN | {"names": np.array([{"never": "unpickled"}])},
    ],
)
def test_arrays_as_people_save_them_give_the_clean_files_rows(read, arrays):
    found, clean = read(arrays, np.savez_compressed).data, read(CLEAN).data
    assert np.array_equal(found.train, clean.train) and np.array_equal(found.test, clean.test)
    assert found.encoding.target.labels == ("0", "1", "2")


def test_away_from_the_data_are_the_users_rows_or_noisy_copies_of_the_test_rows(read):
    given = read(CLEAN | {"x_away": 255 - X[:7]})
    assert np.array_equal(given.away, 255 - X[:7].reshape(7, -1))
    assert given.away_lines.tolist() == [-1, -2, -3, -4, -5, -6, -7]
    noisy = read(CLEAN)
    assert 0.3 < np.corrcoef(noisy.away.ravel(), X[40:].ravel())[0, 1] < 0.7
    assert X.min() <= noisy.away.min() and noisy.away.max() <= X.max()


def test_many_numbered_labels_of_images_are_classes_and_ages_are_not(read):
    x = RNG.normal(size=(300, 2, 2))
    assert "26 classes, guessed" in " ".join(read({"x": x, "y": np.arange(300) % 26 + 1}).data.notes)
    assert not read({"x": x, "y": RNG.poisson(6, 300)}).data.encoding.target.labels


def test_test_rows_in_other_units_get_a_warning(read):
    notes = read(CLEAN | {"x_test": X[40:] / 255}).data.notes
    assert any(note.startswith("Warning: ") and "x_test" in note and "units" in note for note in notes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": Y[:39]}, r"\bx\D*40\D*\by\D*39"),
        ({"y_test": Y}, r"x_test\D*20\D*y_test\D*60"),
        ({"y_test": None}, "no array 'y_test'"),
        ({"x": None, "images": X[:40]}, "no array 'x'.*'images'"),
        ({"x_train": X[:40]}, "x_train.*either"),
        ({"x": X[:40].astype(object)}, "x holds Python objects"),
        ({"y": Y[:40].astype(object)}, "y holds Python objects"),
        ({"x": X[:40].astype(complex)}, "complex numbers"),
        ({"x": Y[:40], "x_test": None}, r"x\[:, None\]"),
        ({"y": np.eye(3)[Y[:40]]}, "one-hot"),
        ({"x_away": X.transpose(0, 2, 3, 1)}, r"\(3, 4, 2\) in x_away"),
        ({"x_away": X[:1]}, "x_away has 1 rows"),
        ({"x": np.where(X[:40] == X[5, 0, 0, 0], np.nan, X[:40])}, r"x\[\d\] holds NaN"),
        ({"y_test": Y[40:] + 1}, "'3' is no label"),
        ({"x": X[:5], "y": Y[:5] % 2}, "too few rows"),
    ],
)
def test_a_mistake_is_named(read, change, cause):
    with pytest.raises(UserError, match=cause):
        read(CLEAN | change)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((10**6, 2, 2), "rows"), ((50, 3, 224, 224), "values a row"), ((10**5, 28, 28), "78,400,000 values")],
)
def test_a_size_past_the_limit_is_refused_from_the_header_alone(tmp_path, shape, cause):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with pytest.raises(UserError, match=f"{cause}, over the limit"):
        split_of(tmp_path / "a.npz")


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_file_is_refused_or_unchanged(tmp_path_factory, place, cut):
    np.savez(file := io.BytesIO(), x=X, y=Y)
    content, path = bytearray(file.getvalue()), tmp_path_factory.getbasetemp() / "damaged.npz"
    content[int(place * len(content))] ^= 1
    path.write_bytes(content[: int(place * len(content))] if cut else content)
    try:
        data = split_of(path).data
    except UserError as error:
        assert "damaged.npz" in str(error)
    else:
        assert np.array_equal(data.train[:, :-1], X.reshape(60, -1)[data.train_lines - 1])
