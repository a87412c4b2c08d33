"""Long tables from the units. A covariance is stored as its upper triangle."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.sampling import NO_IMAGE, measure_products, measure_untrained
from bnnexp.experiments.product_matrix.structure import RELATIONS, Array, measures, relations
from bnnexp.experiments.product_matrix.training import train_network
from bnnexp.experiments.product_matrix.untrained import lemma_patterns, prior_product, random_product
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Results

MEASURES = (
    "off_diagonal_share",
    "multimodal_share",
    "noise_floor",
    "exact_off_diagonal_share",
    "block_share",
    "correlation",
    *(f"correlation_{name}" for name in RELATIONS[1:]),
)
FIT = ("test_accuracy", "validation_accuracy", "elbo_per_image")


def _triangle(labels: dict[str, Any], **matrices: Array) -> pd.DataFrame:
    first, second = np.triu_indices(len(next(iter(matrices.values()))))
    values = {name: matrix[first, second].astype(np.float32) for name, matrix in matrices.items()}
    return pd.DataFrame({**labels, "first": first, "second": second, **values})


def _lemma(results: Results) -> Iterator[TableRows]:
    for draw, arrays in results.of(lemma_patterns):
        for depth, exact in enumerate(arrays["exact"], start=1):
            counts = {"zero_entries": np.sum(exact == 0), "non_zero_fraction": np.mean(exact != 0)}
            yield "lemma", {"width": draw.width, "depth": depth, **counts}
            yield "lemma_covariances", _triangle({"depth": depth}, exact=exact).query("exact != 0")


def _random(results: Results) -> Iterator[TableRows]:
    for draw, arrays in results.of(random_product):
        sampled, exact, relation = arrays["sampled"], arrays["exact"], relations(draw.width)
        off = relation > 0
        row = {"repeat": draw.repeat, **measures(sampled), "noise_floor": float(arrays["noise_floor"])}
        row["error_share"] = np.square(sampled - exact)[off].sum() / np.square(sampled)[off].sum()
        yield "random_products", row
        if draw.repeat == 0:
            levels = {name: exact[relation == index].mean() for index, name in enumerate(RELATIONS)}
            yield "random_exact", {**levels, **measures(exact)}
            yield "random_covariances", _triangle({}, sampled=sampled, exact=exact)


def _prior(results: Results) -> Iterator[TableRows]:
    for draw, arrays in results.of(prior_product):
        moments = {name: array for name, array in arrays.items() if array.ndim == 1}
        yield "prior_moments", pd.DataFrame({"width": draw.width, **moments})
        for depth, value, density in zip(arrays["depth"], arrays["value"], arrays["density"], strict=True):
            bars = {"value": value.astype(np.float32), "density": density.astype(np.float32)}
            yield "prior_densities", pd.DataFrame({"width": draw.width, "depth": depth, **bars})


def _trained(results: Results) -> Iterator[TableRows]:
    fits, products = results.of(train_network), results.of(measure_products)
    for (network, fit), (_, arrays) in zip(fits, products, strict=True):
        labels = {"activation": network.activation, "depth": network.depth}
        origin = {"repeat": network.repeat, "dataset": network.dataset.name}
        image = arrays.get("image", np.array([NO_IMAGE]))
        by_image = {name: arrays.get(f"by_image_{name}", np.nan) for name in MEASURES}
        numbers = np.where(image == NO_IMAGE, np.nan, image)
        images = pd.DataFrame({**labels, **origin, "image": numbers, **by_image})
        yield "images", images
        quality = {name: float(fit[name]) for name in FIT}
        quality["weight_sd"] = float(np.median(fit["central"][1, ..., :-1]))
        means = images[list(MEASURES)].mean(skipna=False)
        yield "networks", {**labels, **origin, **quality, **means}
        if "sampled" in arrays:
            exact = arrays.get("exact", np.full_like(arrays["sampled"], np.nan))
            labels["dataset"] = network.dataset.name
            yield "covariances", _triangle(labels, sampled=arrays["sampled"], exact=exact)
            row, column = divmod(int(arrays["entry"]), network.width)
            entry = {"row": row, "column": column, "p_value": float(arrays["p_value"])}
            bars = {name: arrays[name].astype(np.float32) for name in ("value", "density")}
            yield "entry_densities", pd.DataFrame({**labels, **entry, **bars})


def _untrained(results: Results) -> Iterator[TableRows]:
    for sampling, arrays in results.of(measure_untrained):
        labels = {name: getattr(sampling.network, name) for name in ("activation", "depth", "repeat")}
        yield "untrained_networks", labels | {name: float(value) for name, value in arrays.items()}


def make_tables(config: Config, results: Results) -> Tables:
    """Without the data, the tables of trained networks are absent."""
    return collect(_trained(results), _untrained(results), _lemma(results), _random(results), _prior(results))
