"""Splits, the user's own predictions, and what a run hands out."""

import io
import re
import shlex
from functools import cache

import numpy as np
import pandas as pd
import pytest

import bnnexp
from bnnexp.errors import UserError
from bnnexp.experiments.meanfield_cost import compute, tables
from bnnexp.fitting.files import read_model
from bnnexp.runner.unit import Results, computed_here

pytestmark = pytest.mark.filterwarnings("ignore:This model is not to be trusted")
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=60).round(3), "kind": np.resize(list("xyz"), 60)})
TABLE = TABLE.assign(b=RNG.normal(size=60).round(3), y=(TABLE.a + RNG.normal(0, 0.3, 60)).round(3))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    TABLE.to_csv(folder / "t.csv", index=False)
    for number in (2, 10):
        np.savetxt(folder / f"held_{number}.txt", np.arange(number, 60, 4), "%d")
    return folder


@pytest.fixture(scope="module")
def planned(configure, folder):
    def plan(*keys):
        small = "depth=0", "method=langevin", "chains=2", "warmup=30", "ess=10", "gradients=3000"
        config = configure("meanfield_cost", f"data.path={folder / 't.csv'}", *small, *keys)
        return config, compute.plan(config)

    return plan


@pytest.fixture(scope="module")
def ran(planned):
    """The tables and files. A unit is computed once for its key, and `ran.units` holds them."""
    units, here = {}, computed_here()

    def load(unit):
        return units[unit.key] if unit.key in units else units.setdefault(unit.key, here(unit))

    @cache
    def run(*keys):
        config, plan = planned(*keys)
        return tables.make_tables(config, Results(plan, load)), dict(
            tables.make_files(config, Results(plan, load))
        )

    run.units = units
    return run


def own_predictions(found):
    return pd.concat([found["predictions"], found["shifted_predictions"]]).query("method == 'nuts'")


@pytest.mark.parametrize("keys", [("splits=2",), ("data.target=kind",)])
def test_the_references_own_predictions_are_at_distance_zero_and_nothing_is_refitted(ran, folder, keys):
    path = folder / f"{keys[0][:5]}.csv"
    own_predictions(ran(*keys)[0]).sample(frac=1, random_state=0).to_csv(path, index=False)
    computed = len(ran.units)
    summary = ran(*keys, f"score.path={path}")[0]["summary"].set_index("method")
    assert len(ran.units) == computed
    np.testing.assert_allclose(summary.filter(regex="_distance$").loc["yours"], [0, 0, 0], atol=1e-12)
    assert summary.test_nll["yours"] == pytest.approx(summary.test_nll["nuts"], abs=0.02)


def test_column_names_may_be_words(ran, folder):
    own_predictions(ran()[0]).rename(columns=lambda name: name.replace("_", " ").title()).to_csv(
        folder / "w.csv", index=False
    )
    assert ran(f"score.path={folder / 'w.csv'}")[0]["summary"].spread_distance.iloc[-1] == pytest.approx(
        0, abs=1e-12
    )


def test_what_a_file_leaves_out_gets_no_verdict(ran, folder):
    ran()[0]["predictions"].query("method == 'nuts'")[["row", "mean", "sd"]].to_csv(
        folder / "m.csv", index=False
    )
    found = ran(f"score.path={folder / 'm.csv'}")[0]
    reasons = found["verdicts"].query("method == 'yours'").reason_code
    assert list(reasons)[1:] == ["no_spread", "no_away_rows"]
    assert "yours" in set(found["conclusion"].aspect)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda own: own.iloc[1:], r"lacks row \d+.*line \d+"),
        (lambda own: own.iloc[:-1], r"lacks row -\d+.*shifted.*line \d+"),
        (lambda own: own.iloc[[0, 1, 0, *range(2, len(own))]], r"line 4: row \d+.*line 2"),
        (lambda own: own.assign(p_x=own.p_x + 0.1), "line 2.*probabilities"),
        (lambda own: own.assign(row=own.row + 1000), "line 2.*held out"),
        (lambda own: own.assign(p_y=[None, *own.p_y[1:]]), "line 2, 'p_y'.*missing"),
        (lambda own: own.drop(columns="p_z"), "lacks the column 'p_z'"),
        (lambda own: own.assign(depth=3), "no row.*depth"),
    ],
)
def test_a_bad_file_of_predictions_is_refused_with_its_line(ran, planned, folder, change, said):
    change(own_predictions(ran("data.target=kind")[0])).to_csv(folder / "bad.csv", index=False)
    with pytest.raises(UserError, match=said):
        planned("data.target=kind", f"score.path={folder / 'bad.csv'}")


def test_scores_get_a_mean_and_a_standard_error_over_splits_and_differences_are_paired(ran):
    found = ran("splits=2")[0]
    losses, summary = (
        found["splits"].pivot(index="split", columns="method", values="test_nll"),
        found["summary"],
    )
    assert list(summary.method) == ["nuts", "langevin"] and losses.nuts[0] == ran()[0]["summary"].test_nll[0]
    gap, row = losses.langevin - losses.nuts, summary.iloc[1]
    expected = losses.langevin.mean(), losses.langevin.sem(), gap.mean(), gap.sem()
    assert (
        row.test_nll,
        row.test_nll_se,
        row.test_nll_difference,
        row.test_nll_difference_se,
    ) == pytest.approx(expected)


def test_the_saved_models_give_the_tables_predictions_on_the_rows_handed_out(ran, tmp_path):
    found, files = ran()
    rows = {name: pd.read_csv(io.BytesIO(files[f"rows/{name}.csv"])) for name in ("train", "test", "shifted")}
    both = pd.concat([rows["train"], rows["test"]]).sort_values("row")
    pd.testing.assert_frame_equal(both[list(TABLE)].reset_index(drop=True), TABLE)
    for method, share in ("nuts", 1e-6), ("langevin", 0.15):
        (tmp_path / "m.npz").write_bytes(files[f"models/{method}_depth0.npz"])
        for name, table in ("test", "predictions"), ("shifted", "shifted_predictions"):
            own = found[table].query("method == @method")
            assert list(own.row) == list(rows[name].row)
            # A model keeps every draw of NUTS, and a share of Langevin's.
            error = bnnexp.load_model(tmp_path / "m.npz").predict(rows[name]) - own["mean"]
            assert np.abs(error / own.epistemic_sd).max() < share


def test_a_glob_of_row_numbers_gives_one_split_a_file_in_their_natural_order(planned, folder):
    splits = [cell.split for cell in planned(f"data.test_rows={folder / 'held_*.txt'}")[1].inputs]
    for split, first in zip(splits, (2, 10), strict=True):
        np.testing.assert_array_equal(split.data.test[:, -1], TABLE.y[first::4])
        assert len(split.data.train) + len(split.data.test) == 60


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1\n2\n60", r"line 3: 60.*t\.csv.*0 to 59"),
        ("1\n2.5\n3", "2.5 is no row"),
        ("1\n2\n1", "line 3: 1 is repeated"),
        ("1,2\n3,4", "has 2 columns"),
        ("1\n2", "holds out 2 rows"),
    ],
)
def test_bad_row_numbers_are_refused(planned, folder, text, said):
    (folder / "bad.txt").write_text(text)
    with pytest.raises(UserError, match=said):
        planned(f"data.test_rows={folder / 'bad.txt'}")


def test_a_sweep_that_tests_on_training_rows_is_pointed_to_row_numbers(planned, folder):
    TABLE[:10].to_csv(folder / "seen.csv", index=False)
    plans = [planned(f"data.test_path={folder / 'seen.csv'}", "data.duplicates=keep")[1]]
    compute.check_sweep(["data.path"], plans)
    with pytest.raises(UserError, match=r"(?s)100%.*data\.test_rows"):
        compute.check_sweep(["data.path", "data.test_path"], plans)


def test_prior_scale_multiplies_the_priors_standard_deviations(planned):
    usual, wide = (planned(*keys)[1].units[0].params.model.prior.sd for keys in ([], ["prior_scale=3"]))
    np.testing.assert_allclose(wide, 3 * usual)


@pytest.mark.slow
def test_the_recommended_command_fits_the_model_that_was_compared(command, shell, unrendered):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)).round(3), columns=["a", "it's, b", "c"])
    table.assign(**{"my y": np.exp(table.a + rng.normal(0, 0.4, 80))}).to_csv(
        shell.folder / "my t.csv", index=False
    )
    model = ["prior=learned", "noise=robust", "activation=gelu", "scaling=robust", "depth=0", "ess=400"]
    keys = ["data.path=my t.csv", "data.target=my y", """data.ignore=["it's, b"]""", "method=[laplace,prior]"]
    out, _ = command("experiment=meanfield_cost", *keys, *model, "workers=1")
    command(*shlex.split(re.search(r"bnnexp (fit .*--to model\.npz)", out)[1]))
    fitted = read_model(shell.folder / "model.npz")
    compared = read_model(shell.out / f"meanfield_cost/v001/models/{fitted.settings.method}_depth0.npz")
    assert fitted.settings == compared.settings and fitted.posterior.model.likelihood.link.knee
    assert [code.name for code in fitted.schema.encoding.features] == ["a", "c"]
