"""The units: three kinds of untrained product, and for each network its training and its products."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from bnnexp.data.fashion_files import HOW_TO_GET, SHA256, Unavailable, locate
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH, PRIOR_DEPTH, PRIOR_WIDTHS, SLOPES
from bnnexp.experiments.product_matrix.sampling import ProductSampling, measure_products, measure_untrained
from bnnexp.experiments.product_matrix.training import ImageSet, NetworkJob, train_network
from bnnexp.experiments.product_matrix.untrained import (
    ProductDraws,
    lemma_patterns,
    prior_product,
    random_product,
)
from bnnexp.runner.unit import Plan, Unit

FASHION_BYTES = 300_000_000
SECONDS_A_NORMAL = 1.5e-8


def _untrained_units(config: Config) -> list[Unit]:
    def unit(function: Callable[[ProductDraws], Any], width: int, repeat: int = 0) -> Unit:
        entries = config.samples * width**2
        return Unit(
            function,
            ProductDraws(width, config.samples, config.seed, repeat),
            f"{function.__name__} width={width} repeat={repeat}",
            seconds=entries * PRIOR_DEPTH * SECONDS_A_NORMAL,
            memory=24 * entries,
        )

    return [
        unit(lemma_patterns, config.width),
        *(unit(random_product, config.width, repeat) for repeat in range(config.repeats)),
        *(unit(prior_product, width) for width in sorted({config.width, *PRIOR_WIDTHS})),
    ]


def _network_units(config: Config, network: NetworkJob) -> list[Unit]:
    name = f"{network.activation} depth={network.depth} repeat={network.repeat}"
    real = network.dataset.folder is not None
    an_epoch = (0.5 + 0.13 * config.weight_samples) * config.width / 16 if real else 0.03
    training = Unit(
        train_network, network, f"training {name}", config.epochs * an_epoch, FASHION_BYTES * real
    )
    images = 1 if network.activation == "linear" else config.images
    entries = config.samples * config.width**2
    products = Unit(
        measure_products,
        ProductSampling(network, config.samples, images),
        f"products {name}",
        seconds=entries * (network.depth + images * (1 + network.depth / 4)) * SECONDS_A_NORMAL,
        memory=FASHION_BYTES * real + 4 * entries * (network.depth + 6),
        needs=(training,),
    )
    control = replace(products, function=measure_untrained, label=f"untrained {name}", needs=())
    return [training, products, control] if network.depth >= FULL_DEPTH else [training, products]


def _trained_units(config: Config, dataset: ImageSet) -> list[Unit]:
    activations = [name for name in SLOPES if name in config.activation]
    shared = config.width, config.epochs, config.weight_samples
    networks = (
        NetworkJob(dataset, activation, depth, *shared, repeat, config.seed, config.device)
        for activation, depth, repeat in product(activations, config.depth, range(config.repeats))
    )
    return [unit for network in networks for unit in _network_units(config, network)]


def plan(config: Config) -> Plan:
    units = _untrained_units(config)
    if config.budget == "smoke" and config.data.dir is None:
        note = "The smoke budget trains on scikit-learn's 8×8 digits, not on FashionMNIST."
        return Plan(units + _trained_units(config, ImageSet("digits")), notes=[note])
    try:
        folder = locate(config.data.dir)
    except Unavailable as error:
        return Plan(units, shortfall=f"Depth Figures 3, 4 and 5 were not made. {error}.\n{HOW_TO_GET}")
    return Plan(units + _trained_units(config, ImageSet("FashionMNIST", folder)), checksums=SHA256)
