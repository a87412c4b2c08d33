"""A DataFrame is read as a file is."""

import io
import json
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.preprocessing import OneHotEncoder

import bnnexp
from bnnexp import BayesianClassifier, BayesianRegressor
from bnnexp.cli.dispatch import dispatch

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
SMALL = {"depth": 0, "chains": 2, "gradients": 3000}
ROWS = 40
RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, ROWS)).round(3)

COLUMNS = {
    "whole": lambda rng: rng.integers(0, 9, ROWS),
    "gaps": lambda rng: np.where(rng.random(ROWS) < 0.2, np.nan, rng.normal(size=ROWS)),
    "thousandths": lambda rng: rng.integers(1001, 9999, ROWS) / 1000,
    "as text": lambda rng: ["?", *rng.normal(size=ROWS - 1).round(2).astype(str)],
    "cases": lambda rng: rng.choice(["no", "Yes", "yes ", "Maybe"], ROWS),
    "regions": lambda rng: pd.Categorical(rng.choice(["NA", "EU", "None"], ROWS)),
    "blanks": lambda rng: rng.choice(np.array(["a", "+b", None]), ROWS),
    "truth": lambda rng: rng.random(ROWS) < 0.5,
    "constant": lambda _: 3.7,
    "id": lambda rng: rng.permutation(ROWS),
    "people": lambda _: [f"Ann Lee {n}" for n in range(ROWS)],
    "day": lambda _: pd.date_range("2020-01-01", periods=ROWS),
}
TARGETS = [A + B, np.resize(["ham", "Spam", "eggs"], ROWS), A > 0, np.resize([10, -2, 3], ROWS)]


def by_command(frame, folder, *keys):
    frame.to_csv(folder / "t.csv", index=False)
    words = [f"data.path={folder}/t.csv", "workers=1", *(f"{key}={value}" for key, value in SMALL.items())]
    assert dispatch(["fit", *words, *keys, "--to", f"{folder}/m.npz"]) == 0
    return bnnexp.load_model(folder / "m.npz")


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=10)
@example(names=list(COLUMNS), target=0, seed=0)
@given(st.lists(st.sampled_from(list(COLUMNS)), unique=True), st.sampled_from(range(4)), st.integers(0, 99))
def test_a_table_gives_the_same_model_as_a_file_and_as_a_dataframe(tmp_path_factory, names, target, seed):
    rng, y = np.random.default_rng(seed), TARGETS[target]
    x = pd.DataFrame({"a": A} | {name: COLUMNS[name](rng) for name in names})
    loaded = by_command(x.assign(y=y), tmp_path_factory.mktemp("same"))
    model = (BayesianClassifier if target else BayesianRegressor)(**SMALL).fit(x, y)
    predicted = "predict_proba" if is_classifier(model) else "predict"
    np.testing.assert_array_equal(getattr(loaded, predicted)(x), getattr(model, predicted)(x))
    np.testing.assert_array_equal(loaded.predict(x), model.predict(x))


@pytest.mark.parametrize(
    "labels", [["Spam", "ham"], [False, True], [0.5, 1.5], [2, 10], ["007", "10"]], ids=str
)
def test_the_commands_classes_are_in_numpys_order_and_of_their_own_type(tmp_path, labels):
    x, y = pd.DataFrame({"a": A}), np.array(labels)[(A > 0) * 1]
    model = by_command(x.assign(y=y), tmp_path)
    np.testing.assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert (model.predict(x) == y).mean() > 0.9
    assert labels == [0.5, 1.5] or get_scorer("roc_auc")(model, x, y) > 0.99


def test_a_model_of_format_1_gains_its_labels_types_and_its_columns_names(tmp_path):
    x, y = pd.DataFrame({"t": A, "T": B}), A > 0
    expected = by_command(x.assign(y=y), tmp_path).predict_proba(x)
    with np.load(tmp_path / "m.npz") as saved:
        arrays, text = dict(saved), str(saved["description"])
    for new, old in (
        ('"t"', '"t (column 1)"'),
        ('"T"', '"T (column 2)"'),
        ("[false, true]", '["False", "True"]'),
    ):
        assert new in text
        text = text.replace(new, old)
    now = json.loads(text)
    old = {"recipe": now["settings"], "origin": now["schema"], "architecture": now["architecture"]}
    text = json.dumps(old | {"likelihood": "bernoulli", "noise": None})
    np.savez(tmp_path / "old.npz", **arrays | {"version": 1, "description": text, "reason": ""})
    model = bnnexp.load_model(tmp_path / "old.npz")
    assert model.classes_.tolist() == [False, True]
    np.testing.assert_array_equal(model.predict_proba(x[["T", "t"]]), expected)


def test_the_label_na_keeps_its_effect_even_after_pandas_has_read_it_as_a_gap(tmp_path):
    x = pd.DataFrame({"region": np.resize(["EU", "EU", "NA", "APAC"], ROWS), "a": A})
    y = 10 * (x.region == "NA") + 0.1 * B
    model = by_command(x.assign(y=y), tmp_path, "noise=0.1")
    assert np.abs(model.predict(x) - y).max() < 1
    with pytest.warns(UserWarning, match=r"'region': read '' \(10\) as 'NA'"):
        np.testing.assert_array_equal(model.predict(pd.read_csv(io.StringIO(x.to_csv()))), model.predict(x))


@pytest.mark.parametrize("names", [["a", 2020], [2021, 2020], [0, 1], [1, 0]], ids=str)
def test_columns_named_by_numbers_are_matched_by_name(names):
    x = pd.DataFrame(dict(zip(names, (A, B), strict=True)))
    model = BayesianRegressor(**SMALL).fit(x, A - B)
    np.testing.assert_array_equal(model.predict(x[names[::-1]]), model.predict(x.to_numpy()))


def test_what_is_left_out_is_named_and_neither_stored_nor_used(tmp_path):
    x = pd.DataFrame({"a": A, "batch": 1.0, "who": COLUMNS["people"](None)})
    with pytest.warns(UserWarning, match=r"Left out 'batch' \(constant\), 'who' \(free text\)"):
        model = BayesianRegressor(**SMALL).fit(x, A)
    assert (model.n_features_in_, list(model.feature_names_in_)) == (3, list(x))
    np.testing.assert_array_equal(model.predict(x.assign(batch=50.0)), model.predict(x.to_numpy()))
    model.save(tmp_path / "m.npz")
    assert "Ann Lee".encode("utf-32-le") not in (tmp_path / "m.npz").read_bytes()


def test_labels_whose_case_may_matter_stay_apart():
    x = pd.DataFrame({"chord": np.resize(["CM", "Cm"], ROWS)})
    major, minor = BayesianRegressor(**SMALL, noise=0.1).fit(x, 1.0 * (x.chord == "CM")).predict(x[:2])
    assert major - minor == pytest.approx(1, abs=0.2)


def test_a_sparse_matrix_an_array_of_objects_and_a_list_fit_as_their_dataframes_do():
    towns = np.resize(["Oslo", "Rome", "Lima"], ROWS)
    sparse, frame = OneHotEncoder().fit_transform(towns[:, None]), pd.DataFrame({"a": A, "town": towns})
    for x, like in (sparse, sparse.toarray()), (frame.to_numpy(), frame), (frame.to_numpy().tolist(), frame):
        found, expected = (BayesianRegressor(**SMALL).fit(own, B).predict(own) for own in (x, like))
        np.testing.assert_array_equal(found, expected)


def test_too_many_categories_are_refused_before_they_are_encoded():
    x = pd.DataFrame(RNG.integers(0, 100, (6000, 40))).astype("category")
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"4,000 inputs.* 20,000,000 rows times"):
        BayesianRegressor().fit(x, RNG.normal(size=6000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 4000 * 4 / 2


@pytest.mark.parametrize("labels", [["3.1", "3.10"], ["1", "01"], ["08:00", "12:00"]], ids=str)
def test_a_categorical_column_keeps_labels_that_look_like_one_number_or_like_times(labels):
    x = pd.DataFrame({"c": pd.Categorical(np.resize(labels, ROWS))})
    model = BayesianRegressor(**SMALL, noise=0.1).fit(x, np.resize([0.0, 1.0], ROWS))
    assert model.predict(x[:2]) == pytest.approx([0, 1], abs=0.2)


class Foreign:
    """As much of a polars DataFrame as is read, or with `arrow` of a pyarrow Table."""

    def __init__(self, arrow, **columns):
        self.own = {
            name: SimpleNamespace(type=kind, to_pylist=cells.tolist) if arrow else Typed(cells, kind)
            for name, (cells, kind) in columns.items()
        }
        self.columns = list(self.own.values() if arrow else self.own)
        if arrow:
            self.column_names = list(self.own)

    def __len__(self):
        return ROWS

    def __getitem__(self, name):
        return self.own[name]


class Typed(list):
    def __init__(self, cells, dtype):
        super().__init__(cells.tolist())
        self.dtype = dtype


@pytest.mark.parametrize("kind", ["Categorical", "Enum(categories=['1'])", "dictionary<values=string>"])
def test_another_librarys_categories_stay_categories_when_they_are_digits(kind):
    shops = np.resize(["1", "2", "30"], ROWS)
    frames = (
        Foreign(kind.islower(), a=(A, "double"), shop=(shops, kind)),
        pd.DataFrame({"a": A, "shop": pd.Categorical(shops)}),
    )
    np.testing.assert_array_equal(*(BayesianRegressor(**SMALL).fit(x, B).predict(x) for x in frames))


@pytest.mark.parametrize(("shape", "unit"), [((2_000_000, 2), "rows"), ((100_000, 120), "cells")])
def test_the_commands_limits_hold_before_a_cell_is_read(shape, unit):
    with pytest.raises(ValueError, match=f"limit of [0-9,]+ {unit}"):
        BayesianRegressor().fit(np.broadcast_to(1.0, shape), np.zeros(shape[0]))
