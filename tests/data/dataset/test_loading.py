"""From files to arrays: roles, the split, scaling, and each mistake's message."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bnnexp.data.table.reader import read_table
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost.compute import plan
from bnnexp.experiments.meanfield_cost.tables import data_table
from bnnexp.problems.keys import SplitKeys
from bnnexp.problems.table import table_problem

DEFAULTS = dict.fromkeys(SplitKeys.model_fields) | {
    "standardize": True,
    "duplicates": "drop",
    "new_labels": False,
}


def clean(rows=60):
    rng = np.random.default_rng(0)
    a = rng.normal(5, 2, rows).round(2)
    towns = np.resize(["Oslo", "Rome", "Lima"], rows)
    return pd.DataFrame(
        {"a": a, "b": (2 * a).round(2), "town": towns, "y": np.resize(["no"] * 3 + ["yes"], rows)}
    )


def changed(frame, row, column, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


def encoded(keys, seed):
    """The dataset, and its rows as the network sees them."""
    split = table_problem(read_table(keys.path, keys.options("data")), keys).split(seed, 0)
    data, target = split.data, split.data.encoding.target
    rows = [*data.encoded(data.train), *data.encoded(data.test), data.encoding.inputs(split.away)]
    arrays = dict(zip(("x", "y", "test_x", "test_y", "shifted_x"), rows, strict=True))
    return SimpleNamespace(dataset=data, classes=len(target.labels), scaling=target.scaling, **arrays)


@pytest.fixture
def load(tmp_path):
    def load(frame, test=None, seed=0, **keys):
        for key, table in (("path", frame), ("test_path", test)):
            if table is not None:
                table.to_csv(tmp_path / f"{key}.csv", index=False)
                keys[key] = str(tmp_path / f"{key}.csv")
        return encoded(SplitKeys(**DEFAULTS | keys), seed)

    return load


def notes(data):
    return " ".join(data.dataset.notes)


@pytest.mark.parametrize(
    ("file", "target", "rows", "features", "classes", "missing"),
    [
        ("winequality-red.csv", "quality", 1599, 11, 6, 0),
        ("yacht_hydrodynamics.data", "residuary_resistance", 308, 6, 0, 0),
        ("banknote_authentication.csv", "5", 1372, 4, 2, 0),
        ("breast-cancer-wisconsin.data", "11", 699, 11, 2, 16),
    ],
)
def test_real_files_are_read_as_they_stand(test_data, load, file, target, rows, features, classes, missing):
    data = load(None, path=str(test_data / "tables" / file), target=target)
    table = data_table(data.dataset)
    assert set(table["values"] + table.missing) == {rows} == {len(data.y) + len(data.test_y)}
    assert (data.x.shape[1], data.classes, table.missing.sum()) == (features, classes, missing)
    assert ("240 rows repeat" in notes(data)) == file.startswith("wine")
    assert ("data.ignore=1" in notes(data)) == file.startswith("breast")


def test_the_id_column_can_be_ignored_by_its_number(test_data, configure):
    path = test_data / "tables" / "breast-cancer-wisconsin.data"
    data = encoded(configure("meanfield_cost", f"data.path={path}", "data.ignore=1").data, 0)
    assert list(data_table(data.dataset).role) == ["ignored", *["feature"] * 9, "target"]
    assert data.dataset.encoding.target.labels == ("2", "4")


def test_the_data_table_counts_cells_before_any_row_is_dropped(load):
    frame = changed(changed(clean(), 0, "y", "?"), 1, "a", "NA").assign(batch=1)
    data = load(frame, target="Y")
    table = data_table(data.dataset).set_index("column")
    assert table.role.tolist() == ["feature", "feature", "feature", "target", "ignored"]
    assert table.kind.tolist() == ["number", "number", "category", "category", "number"]
    assert (table["values"].tolist(), table.missing.tolist()) == ([59, 60, 60, 59, 60], [1, 0, 0, 1, 0])
    assert table["mean"]["a"] == pytest.approx(clean().a.drop(1).mean())
    assert len(data.y) + len(data.test_y) == 59
    for said in ("dropped 1 ", "marked 1 missing", "'batch' (constant)", "classification into 2"):
        assert said in notes(data)


def test_a_file_as_excel_saves_it_gives_the_clean_files_arrays(load, tmp_path):
    messy = changed(clean(), 4, "y", " NO ").to_csv(sep=";", decimal=",", lineterminator="\r\n")
    (tmp_path / "messy.txt").write_bytes(("Survey\r\n\r\n" + messy).encode("utf-16"))
    one, other = load(clean()), load(None, path=str(tmp_path / "messy.txt"))
    pd.testing.assert_frame_equal(data_table(one.dataset), data_table(other.dataset), check_exact=True)
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.dataset.test_lines + 2, other.dataset.test_lines)


def test_the_split_is_seeded_and_stratified_and_its_rows_lead_back_to_the_file(load):
    frame = clean(200)
    data = load(frame, standardize=False)
    assert np.bincount(data.test_y.astype(int)).tolist() == [30, 10]
    np.testing.assert_allclose(data.test_x[:, 0], frame.a[data.dataset.test_lines - 2], rtol=1e-6)
    np.testing.assert_array_equal(data.dataset.test_lines, load(frame).dataset.test_lines)
    assert set(data.dataset.test_lines) != set(load(frame, seed=1).dataset.test_lines)


def test_duplicates_stay_on_one_side(load):
    frame = changed(clean(), 0, "a", "")
    data = load(pd.concat([frame, frame, frame]))
    train, test = (
        set(map(tuple, np.column_stack(part))) for part in ((data.x, data.y), (data.test_x, data.test_y))
    )
    assert len(test) == 12
    assert not train & test


def test_scaling_and_filling_are_fitted_on_the_training_rows_alone(load):
    train = clean()[["a", "b"]]
    data = load(train, pd.DataFrame({"B": [1.0, 2.0, 3.0], "a": [1000.0, None, 7.0]}))
    expected = (np.array([1000, np.sort(train.a)[27:33].mean(), 7]) - train.a.mean()) / train.a.std(ddof=0)
    np.testing.assert_allclose(data.test_x[:, 0], expected, rtol=1e-5)
    np.testing.assert_allclose(data.scaling.centre + data.scaling.scale * data.test_y, [1, 2, 3])
    assert data.scaling.scale == pytest.approx(train.b.std(ddof=0))


def test_shifted_rows_keep_each_column_and_lose_the_correlation(load):
    data = load(clean(500))
    np.testing.assert_array_equal(np.sort(data.shifted_x, axis=0), np.sort(data.test_x, axis=0))
    assert abs(np.corrcoef(data.shifted_x[:, :2].T)[0, 1]) < 0.3
    assert (data.shifted_x[:, 2:].sum(axis=1) == 1).all()


def test_a_test_file_may_spell_the_classes_differently(load):
    frame = clean().assign(y=np.resize([2, 4], 60))
    assert load(frame, frame[1:5].astype({"y": float}), duplicates="keep").test_y.tolist() == [1, 0, 1, 0]
    test = clean()[:4].assign(y=["YES", "No", "no", "yes "])
    assert load(clean(), test, duplicates="keep").test_y.tolist() == [1, 0, 0, 1]


def test_test_rows_that_were_trained_on_are_left_out_and_counted_unless_the_split_is_kept_whole(load):
    data, whole = (load(clean()[:50], clean()[30:], duplicates=key) for key in ("drop", "keep"))
    assert (data.dataset.test_lines.tolist(), len(whole.test_y)) == (list(range(22, 32)), 30)
    assert all("20 of 30 test rows" in notes(each) for each in (data, whole))
    assert "of 10 test rows" not in notes(load(clean()[:50], clean()[50:]))
    with pytest.raises(UserError, match=r"60 of 60 .* too few.*data\.duplicates=keep"):
        load(clean(), clean())


def test_numbered_test_rows_that_repeat_a_training_row_are_left_out_too(load, tmp_path):
    (tmp_path / "held.txt").write_text("0\n1\n2\n3\n4\n")
    data = load(pd.concat([clean(), clean()[:2]]), test_rows=str(tmp_path / "held.txt"))
    assert data.dataset.test_lines.tolist() == [4, 5, 6]


def test_a_new_category_in_a_test_feature_is_reported(load):
    assert "first on line 3" in notes(load(clean()[5:], changed(clean()[:5], 1, "town", "Bern")))


@pytest.mark.parametrize("cell", ["NA", "Na", "None", "null"])
def test_a_cell_of_the_target_that_may_be_a_label_or_a_gap_needs_the_key(load, cell):
    frame = clean().assign(y=np.resize(["K", "Cl", cell], 60))
    with pytest.raises(UserError, match=r"line 4, 'y'.*data\.na=label.*data\.na=gap"):
        load(frame)
    label, gap = (load(frame, na=key) for key in ("label", "gap"))
    assert (label.dataset.encoding.target.labels, len(label.y) + len(label.test_y)) == (("Cl", "K", cell), 60)
    assert (gap.dataset.encoding.target.labels, len(gap.y) + len(gap.test_y)) == (("Cl", "K"), 40)


@pytest.mark.parametrize(("rare", "classes"), [([3], 0), ([3, 3, 6, 9], 0), ([3, 3], 4)])
def test_whole_numbers_that_thin_out_to_single_rows_are_a_count(load, rare, classes):
    assert load(clean().assign(y=[*rare, *np.resize([0, 1, 2], 60 - len(rare))])).classes == classes


def test_keys_override_the_guesses(load):
    frame = clean().assign(town=np.resize(["1", "2", "3+"], 60), y=np.resize([1, 2, 3], 60))
    data = load(frame, task="regression", categorical=("town",))
    assert (data.classes, data.x.shape[1]) == (0, 5)


def test_labels_whose_case_may_matter_need_the_key(load, files):
    path = str(files / "labels-differ-by-case.csv")
    with pytest.raises(UserError, match=r"'CM' \(8\) and 'Cm' \(8\).*data\.case=keep"):
        load(None, path=path)
    kept = load(None, path=path, test_path=path, case="keep", duplicates="keep")
    assert kept.dataset.encoding.target.labels == ("CM", "Cm", "DM", "Dm")
    assert kept.test_y.tolist() == [0, 1, 2, 3] * 8
    merged = load(None, path=path, case="merge")
    assert merged.classes == 2
    for label, other in ("CM", "Cm"), ("DM", "Dm"):
        assert re.search(rf"'{label}' \(8\)\D*'{other}' \(8\)\D*'{label}'", notes(merged))


@pytest.mark.parametrize("labels", [["hid", "hId", "had"], ["AA", "Aa", "aa"], ["a", "A"]])
def test_a_feature_whose_case_may_matter_needs_the_key_too(load, labels):
    frame = clean().assign(town=np.resize(labels, 60))
    with pytest.raises(UserError, match=r"'town'.*data\.case"):
        load(frame)
    assert load(frame, case="keep").dataset.encoding.features[2].labels == tuple(
        sorted(sorted(labels), key=str.lower)
    )


def test_ways_to_write_a_word_and_rare_slips_are_merged_and_counted(load):
    frame = clean().assign(y=np.resize(["Yes", "yes", "No", "NO"], 60), town=["m", *"MF" * 29, "M"])
    data = load(frame, clean()[:4].assign(town="F", y="YES"))
    assert data.dataset.encoding.target.labels == ("No", "Yes")
    for said in ("'Yes' (15) and 'yes' (15) as 'Yes'", "'M' (30) and 'm' (1) as 'M'", "'YES' (4) as 'Yes'"):
        assert said in notes(data)


@pytest.mark.parametrize(
    ("file", "how", "features", "said"),
    [
        ("row-names-no-header-cell.txt", {"sep": " "}, ["rain", "sun"], "row names"),
        ("mixed-code-column.csv", {}, ["load"], "'batch_code' (an identifier)"),
        (
            "weka.arff",
            {"skiprows": 6, "names": ["width", "depth", "mass", "y"]},
            ["width", "depth", "mass"],
            "24 rows",
        ),
    ],
)
def test_a_file_gives_the_features_that_pandas_finds(load, files, file, how, features, said):
    data, frame = load(None, path=str(files / file)), pd.read_csv(files / file, **how)
    found = {
        part.column.name: part.column.values.tolist() for part in data.dataset.roles if part.role == "feature"
    }
    assert found == frame[features].to_dict("list")
    assert said in notes(data)


def test_arff_declares_which_numbers_are_labels(load, tmp_path):
    head = "@relation r\n@attribute a real\n@attribute b {1,2,5}\n@attribute town string\n"
    rows = clean().assign(b=np.resize([1, 2, 5], 60)).to_csv(header=False, index=False)
    (tmp_path / "t.arff").write_text(f"{head}@attribute y {{no,yes}}\n@data\n{rows}")
    features = load(None, path=str(tmp_path / "t.arff")).dataset.encoding.features
    assert [feature.labels for feature in features] == [(), ("1", "2", "5"), ("Lima", "Oslo", "Rome")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("file", "message"), [("units-row.csv", "line 2.*row of units"), ("tiny.csv", "'a' varies by 1.6e-199")]
)
def test_a_file_is_refused_for_its_own_reason(load, files, file, message):
    with pytest.raises(UserError, match=message):
        load(None, path=str(files / file))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_a_very_small_or_large_unit_gives_the_same_inputs(load, unit):
    np.testing.assert_allclose(load(clean().assign(a=clean().a * unit)).x, load(clean()).x, atol=1e-6)


MISTAKES = {
    "two targets": (clean(), None, {"target": "a,b"}, r"data\.target.*one target"),
    "units above labels": (
        changed(clean().astype(object), 0, "y", "-").assign(a=["cm", *range(59)], b=["s", *range(59)]),
        None,
        {},
        "row of units",
    ),
    "measurements with their unit": (
        clean().assign(a=[f"{n}kg" if n % 4 == 1 else n for n in range(60)]),
        None,
        {},
        "'1kg'.*number",
    ),
    "the largest numbers": (clean().assign(y=np.linspace(-1, 1, 60) * 1.7e308), None, {}, "'y' holds 1.7e"),
    "tiny and not scaled": (
        clean().assign(a=clean().a * 1e-50),
        None,
        {"standardize": False},
        "'a' varies by",
    ),
    "a test row out of scale": (
        clean(),
        changed(clean(), 2, "a", 1e60),
        {},
        r"'a'.*1e\+60.*predict",
    ),
    "one class": (clean().assign(y="no"), None, {}, "'y'.*one value.*'no'"),
    "a class with one row": (changed(clean(), 5, "y", "maybe"), None, {}, "line 7, 'y'.*'maybe'.*only"),
    "too few rows": (clean(10), None, {}, "too few rows: 10"),
    "too many classes": (clean(200), None, {"target": "a", "task": "classification"}, "limit is 50"),
    "words to regress on": (clean(), None, {"task": "regression"}, "line 2, 'y'.*'no'.*number"),
    "an unknown target": (clean(), None, {"target": "z"}, "data.target.*no column 'z'"),
    "an ignored target": (clean(), None, {"target": "y", "ignore": ("4",)}, "names the target"),
    "no feature": (clean().assign(a=1)[["a", "y"]], None, {}, "no usable feature.*constant"),
    "a huge value": (changed(clean(), 5, "a", 1e30), None, {"standardize": False}, "'a' holds 1e\\+30"),
    "too many categories": (
        pd.DataFrame({f"c{n}": [f"k{row % 90}" for row in range(200)] for n in range(230)}).join(clean(200)),
        None,
        {},
        "20,705 inputs",
    ),
    "a missing test column": (clean(), clean().drop(columns="b"), {}, "lacks.*'b'"),
    "a slip among classes": (clean().assign(y=[11, *[0, 1] * 29, 0]), None, {}, "'11' is the only"),
    "another test label": (clean(), changed(clean(), 2, "y", "maybe"), {}, "test_path.csv, line 4, 'y'"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named(load, mistake):
    frame, test, keys, message = MISTAKES[mistake]
    with pytest.raises(UserError, match=message):
        load(frame, test, **keys)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("noise=0.1", "for a regression"),
        ("width=1000", "limit of 500,000"),
        ("chains=3", "even"),
        ("method=ful", "not one of ensemble, full"),
    ],
)
def test_keys_that_do_not_suit_are_refused_before_any_work(configure, override, message):
    with pytest.raises(UserError, match=message):
        plan(configure("meanfield_cost", override))
