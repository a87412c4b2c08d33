"""Time a gradient of the networks on FashionMNIST, beside BlackJAX's and the machine's limit."""

import numpy as np

from benchmarks.gradient import matrix_products
from benchmarks.workload import Workload, chain_job, fastest, has_jax, table
from bnnexp.numerics.model.likelihood import Categorical

ROWS, PIXELS, CLASSES = 2000, 784, 10
HIDDEN = (32,), (32,) * 4, (320,)


def _row(hidden: tuple[int, ...]) -> list[object]:
    """No value changes the time, so the images are noise."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 0.1, (ROWS, PIXELS)).astype("f"), rng.integers(CLASSES, size=ROWS).astype("f")
    work, products = Workload((PIXELS, *hidden, CLASSES), x, y, Categorical(CLASSES)), matrix_products()
    jobs = {"hmc": chain_job(work, "hmc", 1), "nuts": chain_job(work, "nuts", 1)}
    if has_jax():
        from benchmarks import jax_peers

        jobs["blackjax"] = jax_peers.fastest_blackjax(work)[1]
    seconds = fastest(jobs | products, rounds=5)
    limit = work.operations * min(seconds[name] for name in products)
    times = [seconds["hmc"], seconds["nuts"], seconds.get("blackjax", np.nan), limit]
    ratios = [f"{own / seconds['hmc']:.2f}" for own in times[2:]]
    return ["-".join(map(str, work.sizes)), *(f"{own * 1e3:.2f}" for own in times), *ratios]


def report() -> str:
    header = ["ms a gradient", "bnnexp HMC", "bnnexp NUTS", "BlackJAX HMC", "the limit"]
    return f"### Images\n\n{table([*header, 'BlackJAX ÷ ours', 'limit ÷ ours'], list(map(_row, HIDDEN)))}"
