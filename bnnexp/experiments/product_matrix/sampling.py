"""The product matrices of a trained network: sampled, and for a linear one also exact."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnexp.experiments.product_matrix.protocol import MODE_LEVEL, SLOPES
from bnnexp.experiments.product_matrix.structure import Array, histogram, measures, sampled_covariance
from bnnexp.experiments.product_matrix.training import NetworkJob, untrained_layers
from bnnexp.numerics.kernel.normals import normals
from bnnexp.numerics.product import linearized_products, off_diagonal_share, product_covariance
from bnnexp.numerics.seeds import seed_from
from bnnexp.numerics.unimodality import unimodality_p_value, valley_score
from bnnexp.runner.unit import Arrays

EXAMPLE_BINS = 120
NO_IMAGE = -1


@dataclass(frozen=True)
class ProductSampling:
    network: NetworkJob
    samples: int
    images: int


def _normal(mean: Array, sd: Array, samples: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """(L, ...) moments -> (L, samples, ...) draws."""
    draws = normals(rng, len(mean), samples, *mean.shape[1:])
    draws *= sd[:, None]
    draws += mean[:, None]
    return draws


def sample_products(
    trained: Arrays, images: Array, slope: float, samples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """For each of (images, pixels), the entries of sampled products: (samples, width²)."""
    mean, sd = trained["central"]
    matrices = _normal(mean[..., :-1], sd[..., :-1], samples, rng)
    biases = _normal(mean[..., -1], sd[..., -1], samples, rng)
    mean, sd = trained["first"]
    for image in images:
        # At one image the first layer's sums are independent Gaussians, so its weights need not be drawn.
        x = np.append(image, 1)
        sums = _normal((mean @ x)[None], np.sqrt(sd**2 @ x**2)[None], samples, rng)[0]
        inputs = np.where(sums > 0, sums, slope * sums)
        yield linearized_products(matrices, biases, inputs, slope).reshape(samples, -1)


def _example(entries: Array, p_values: Array) -> dict[str, Any]:
    """The middling one among the multimodal entries; failing any, the entry that comes nearest."""
    ranked = np.argsort(-valley_score(entries), kind="stable")
    entry = ranked[np.count_nonzero(p_values <= MODE_LEVEL) // 2]
    values = entries[:, entry]
    bars = histogram(values, (float(values.min()), float(values.max())), EXAMPLE_BINS)
    return {"entry": entry, "p_value": p_values[entry], **bars}


def _images(sampling: ProductSampling, layers: Arrays) -> tuple[NDArray[np.int64], Array]:
    """The test images at which a network is linearized: their numbers, and (images, pixels)."""
    network = sampling.network
    if network.activation == "linear":
        # Its product is the same at every input.
        return np.array([NO_IMAGE]), np.zeros((1, layers["first"].shape[-1] - 1), np.float32)
    test = network.dataset.load().test.images
    order = np.random.default_rng(seed_from(network.seed, "images", network.repeat)).permutation(len(test))
    return order[: sampling.images], test[order[: sampling.images]]


def measure_untrained(sampling: ProductSampling) -> dict[str, Any]:
    """The control: the measures of the same network before training, averaged over the same images."""
    network, layers = sampling.network, untrained_layers(sampling.network)
    rng, (_, images) = np.random.default_rng(network.seed_for("products")), _images(sampling, layers)
    products = sample_products(layers, images, SLOPES[network.activation], sampling.samples, rng)
    rows = [measures(sampled_covariance(entries)[0]) for entries in products]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def measure_products(sampling: ProductSampling, trained: Arrays) -> dict[str, Any]:
    """Each measure at each image, as `by_image_<name>`; the first repeat also keeps what is drawn.

    A network whose weights or products are not finite has no measures.
    """
    network = sampling.network
    chosen, images = _images(sampling, trained)
    rng = np.random.default_rng(network.seed_for("products"))
    rows: list[dict[str, float]] = []
    drawn: dict[str, Any] = {}
    for entries in sample_products(trained, images, SLOPES[network.activation], sampling.samples, rng):
        if not np.isfinite(entries).all():
            return {}
        covariance, floor = sampled_covariance(entries)
        p_values = unimodality_p_value(entries)
        share = float(np.mean(p_values <= MODE_LEVEL))
        rows.append({**measures(covariance), "noise_floor": floor, "multimodal_share": share})
        if network.repeat == 0 and not drawn:
            drawn = {"sampled": covariance, **_example(entries, p_values)}
    if network.activation == "linear":
        mean, sd = trained["central"][..., :-1].astype(np.float64)
        exact = product_covariance(mean, sd**2)
        rows[0]["exact_off_diagonal_share"] = off_diagonal_share(exact)
        if drawn:
            drawn["exact"] = exact
    by_image = {f"by_image_{name}": np.array([row[name] for row in rows]) for name in rows[0]}
    return {"image": chosen, **by_image, **drawn}
