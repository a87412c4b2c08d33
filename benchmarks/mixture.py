"""The mixture fit against scikit-learn's on one of Figure 6's chains: `python -m benchmarks.mixture`."""

import time

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from bnnexp.cli.requests import single_config
from bnnexp.experiments.hmc_kl.compute import plan
from bnnexp.experiments.hmc_kl.measurements import measure
from bnnexp.experiments.hmc_kl.mixture import MAX_COMPONENTS, RIDGE, best_mixture
from bnnexp.experiments.hmc_kl.sampling import sample
from bnnexp.numerics.gaussian import meanfield_kl


def ours(draws):
    best = best_mixture(draws, seed=0)
    return len(best.weights), best.bic, meanfield_kl(best.dominant().covariance)


def scikit_learn(draws):
    fits = [GaussianMixture(k + 1, reg_covar=RIDGE, random_state=0).fit(draws) for k in range(MAX_COMPONENTS)]
    bics = [fit.bic(draws) for fit in fits]
    best = fits[np.argmin(bics)]
    return best.n_components, min(bics), meanfield_kl(best.covariances_[best.weights_.argmax()])


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def main():
    chain = plan(single_config("hmc_kl", "protocol=paper", "depth=3", "slope=0")).units[1].params
    trace = sample(chain)
    draws = trace.draws.astype(np.float64)
    measure(chain, trace)  # pays for the imports
    print(f"{len(draws):,} draws of {draws.shape[1]:,} weights, depth {chain.depth}, one thread")
    print(f"{'':14}{'CPU s':>7}{'components':>12}{'BIC':>17}{'KL, nats':>12}")
    seconds = {}
    for name, fit in (("bnnexp", ours), ("scikit-learn", scikit_learn)):
        seconds[name], (components, bic, kl) = timed(fit, draws)
        print(f"{name:14}{seconds[name]:7.2f}{components:12}{bic:17,.2f}{kl:12,.4f}")
    print(f"The fit is {seconds['scikit-learn'] / seconds['bnnexp']:.1f} times as fast as scikit-learn's.")
    analysis, _ = timed(measure, chain, trace)
    print(f"The chain takes {trace.seconds:.2f} s; all its analysis, with both controls, {analysis:.2f} s.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
