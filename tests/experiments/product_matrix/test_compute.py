import dataclasses
import re
from functools import cache

import numpy as np
import pytest
import torch
from scipy import stats

from bnnexp.data.fashion_files import Unavailable
from bnnexp.errors import UserError
from bnnexp.experiments.product_matrix import claims, compute, figures
from bnnexp.experiments.product_matrix.figures.matrices import square
from bnnexp.experiments.product_matrix.sampling import sample_products
from bnnexp.experiments.product_matrix.tables import make_tables
from bnnexp.experiments.product_matrix.training import ImageSet, NetworkJob, train_network, untrained_layers
from bnnexp.numerics.model.perceptron import Perceptron
from bnnexp.numerics.product import linearized_products
from bnnexp.runner.unit import Results

SMALL = "product_matrix", "budget=smoke", "width=3", "epochs=2", "depth=3"


def tables_of(config, plan, spoil=lambda unit, arrays: arrays):
    @cache
    def load(unit):
        arrays = unit.function(unit.params, *map(load, unit.needs))
        return spoil(unit, {name: np.asarray(value) for name, value in arrays.items()})

    return make_tables(config, Results(plan, load))


def test_products_are_those_of_whole_sampled_networks():
    """Drawing only the first layer's sums gives the law that drawing its weights does."""
    rng = np.random.default_rng(0)
    architecture, draws = Perceptron((5, 3, 3, 3), "leaky", 0.1), 4000
    moments = torch.tensor(np.stack([rng.normal(size=architecture.size), rng.random(architecture.size) / 2]))
    first, *central = (
        torch.cat([matrix, bias[..., None]], -1).numpy() for matrix, bias in architecture.unflatten(moments)
    )
    image = rng.normal(size=5)
    trained = {"first": first, "central": np.stack(central, axis=1)}
    (ours,) = sample_products(trained, image[None], 0.1, draws, rng)

    weights = moments[0] + moments[1] * torch.tensor(rng.normal(size=(draws, architecture.size)))
    (matrix, bias), *rest = architecture.unflatten(weights)
    inputs = architecture.activate(matrix @ torch.tensor(image) + bias).numpy()
    matrices, biases = (torch.stack(tensors).numpy() for tensors in zip(*rest, strict=True))
    whole = linearized_products(matrices, biases, inputs, 0.1).reshape(draws, -1)
    assert stats.ks_2samp(ours, whole).pvalue.min() > 0.001


def test_a_deep_linear_network_learns_the_digits():
    trained = train_network(NetworkJob(ImageSet("digits"), "linear", 5, 16, 25, 1, 0, 0, "cpu"))
    assert trained["test_accuracy"] > 0.75
    assert trained["central"].shape == (2, 5, 16, 17)


def test_the_control_is_the_network_that_training_starts_from(monkeypatch):
    monkeypatch.setattr("bnnexp.experiments.product_matrix.training.RATE", 0.0)
    network = NetworkJob(ImageSet("digits"), "leaky", 3, 4, 2, 1, 0, 0, "cpu")
    control, unmoved = untrained_layers(network), train_network(network)
    for name in ("first", "central"):
        np.testing.assert_allclose(control[name], unmoved[name], atol=1e-5)


def test_a_linear_networks_sampled_covariance_is_its_exact_one(configure):
    config = configure(*SMALL, "activation=linear", "samples=20000")
    tables = tables_of(config, compute.plan(config))
    sampled, exact = (square(tables["covariances"], name, 3) for name in ("sampled", "exact"))
    assert np.linalg.norm(sampled - exact) < 0.04 * np.linalg.norm(exact)
    assert tables["networks"]["dataset"].tolist() == ["digits"]


def test_a_sweep_and_a_list_have_the_same_units(configure):
    def keys(*overrides):
        return {unit.key for unit in compute.plan(configure(*SMALL[:-1], *overrides)).units}

    assert keys("depth=[1,3]") == keys("depth=1") | keys("depth=3")
    assert keys("repeats=1") < keys("repeats=2")


def test_the_datas_place_is_no_part_of_a_units_key(configure, monkeypatch, tmp_path):
    monkeypatch.setattr(compute, "locate", lambda directory: tmp_path)
    unit = next(u for u in compute.plan(configure("product_matrix")).units if u.function is train_network)
    moved = dataclasses.replace(unit.params, dataset=ImageSet("FashionMNIST", tmp_path / "elsewhere"))
    assert dataclasses.replace(unit, params=moved).key == unit.key


def test_a_wrong_data_dir_is_refused_at_smoke_too(configure, tmp_path):
    with pytest.raises(UserError, match="does not hold FashionMNIST"):
        compute.plan(configure(*SMALL, f"data.dir={tmp_path}"))


def test_without_the_data_the_other_figures_are_made_and_digits_do_not_stand_in(configure, monkeypatch):
    def nowhere(directory):
        raise Unavailable("no network")

    monkeypatch.setattr(compute, "locate", nowhere)
    config = configure("product_matrix", "width=3", "samples=100")
    plan = compute.plan(config)
    assert "data.dir=" in plan.shortfall
    tables = tables_of(config, plan)
    names = [captioned.name for captioned in figures.draw(config, tables)]
    assert names == ["depth_fig01_pattern", "depth_fig09_random", "depth_fig10_prior"]
    assert sum("not available" in claim.reason for claim in claims.check(config, tables)) == 11


def test_a_network_that_is_not_finite_is_counted(configure):
    def spoil(unit, arrays):
        return {k: v * np.nan for k, v in arrays.items()} if unit.function is train_network else arrays

    config = configure(*SMALL)
    tables = tables_of(config, compute.plan(config), spoil)
    assert re.match(r"Warning: .*\b2 of 2\b", claims.findings(config, tables)[0])
    assert "product_matrix_structure" in [captioned.name for captioned in figures.draw(config, tables)]
