"""NumPyro's NUTS against stored references, on a model that is written here from its description alone.

python -m benchmarks.references [SPLITS]
"""

import sys
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.infer import MCMC, NUTS

from bnnexp.cli.requests import single_config
from bnnexp.comparison.measures import floors
from bnnexp.experiments.benchmark.compute import plan
from bnnexp.inference.distances import TOLERANCES, distances
from bnnexp.numerics.model.prediction import ClassPrediction, ValuePrediction

# Each problem's layers and activation. One is a regression with a learned noise, and one has three classes.
NETWORKS = {"friedman": ((5, 20, 1), jnp.tanh), "iris": ((4, 10, 10, 3), jax.nn.relu)}
PRIOR_SCALE, LOG_NOISE = 1.4142, dist.Normal(-1.0, 1.5)
CHAINS, WARMUP, DRAWS = 2, 500, 5000


def outputs(problem, weights, x):
    sizes, activation = NETWORKS[problem]
    for layer in range(len(sizes) - 1):
        x = (activation(x) if layer else x) @ weights[f"w{layer}"] + weights[f"b{layer}"]
    return x


def model(problem, x, y):
    weights = {}
    for layer, (inputs, units) in enumerate(pairwise(NETWORKS[problem][0])):
        prior = dist.Normal(0, PRIOR_SCALE / inputs**0.5)
        weights[f"w{layer}"] = numpyro.sample(f"w{layer}", prior.expand((inputs, units)))
        weights[f"b{layer}"] = numpyro.sample(f"b{layer}", prior.expand((units,)))
    found = outputs(problem, weights, x)
    if found.shape[1] > 1:
        numpyro.sample("y", dist.Categorical(logits=found), obs=y.astype(int))
    else:
        numpyro.sample("y", dist.Normal(found[:, 0], jnp.exp(numpyro.sample("log_noise", LOG_NOISE))), obs=y)


def prediction(problem, draws, x):
    values = jax.vmap(lambda weights: outputs(problem, weights, x))(draws)
    if "log_noise" not in draws:
        probabilities = np.asarray(jax.nn.softmax(values), float)
        return ClassPrediction.stated(probabilities.mean(0), probabilities.std(0), np.zeros(len(x)))
    values, noise = np.asarray(values, float), np.exp(2 * np.asarray(draws["log_noise"], float)).mean()
    return ValuePrediction.normal(values.mean(0), values.std(0), np.sqrt(values.var(0) + noise))


def rows(problem, splits=5):
    sampler = MCMC(
        NUTS(lambda x, y: model(problem, x, y), max_tree_depth=8),
        num_warmup=WARMUP,
        num_samples=DRAWS,
        num_chains=CHAINS,
        chain_method="sequential",
        progress_bar=False,
        jit_model_args=True,
    )
    for cell in plan(single_config("benchmark", f"problem={problem}", f"splits={splits}")).inputs[0].cells:
        stored, target = cell.given["nuts"], cell.fit.target
        sampler.run(jax.random.key(cell.repeat), jnp.asarray(target.x), jnp.asarray(target.y))
        for region, x in ("data", cell.regions.test_x), ("away", cell.regions.away_x):
            found = distances(prediction(problem, sampler.get_samples(), x), stored.predictions[region])
            for name in TOLERANCES:
                distance, floor = found[f"{name}_distance"], floors(stored, region)[f"{name}_floor"]
                yield {
                    "problem": problem,
                    "region": region,
                    "measure": name,
                    "distance": distance,
                    "floor": floor,
                }


if __name__ == "__main__":
    table = pd.DataFrame(row for problem in NETWORKS for row in rows(problem, *sys.argv[1:]))
    table["splits_within"] = table.distance < table.floor
    means = {"distance": "mean", "floor": "mean", "splits_within": "sum"}
    print(table.groupby(["problem", "region", "measure"], sort=False).agg(means).round(4))
