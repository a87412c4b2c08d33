"""The tables of hmc_kl; docs/experiments/hmc_kl.md lists their columns."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.claims import over_repeats
from bnnexp.experiments.hmc_kl import gate
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.measurements import measure_chain, pool_chains
from bnnexp.experiments.hmc_kl.sampling import PRIOR, ChainJob
from bnnexp.experiments.hmc_kl.two_weights import two_weight_posterior
from bnnexp.experiments.hmc_kl.words import ACCURACIES
from bnnexp.inference.convergence import chain_reason, mixing
from bnnexp.numerics.mcmc.diagnostics import chain_warnings, mixing_warnings
from bnnexp.numerics.mcmc.settings import Statistics
from bnnexp.report.reasons import in_words
from bnnexp.runner.tables import TableRows, Tables, collect
from bnnexp.runner.unit import Arrays, Results

Measured = list[tuple[ChainJob, Arrays]]

FIGURE_7_DEPTH = 3


def _setting(chain: ChainJob) -> dict[str, Any]:
    return {"protocol": chain.protocol, "prior": PRIOR, "depth": chain.depth, "slope": chain.slope}


def _keys(chain: ChainJob) -> dict[str, Any]:
    return _setting(chain) | {"repeat": chain.repeat}


def _scalars(result: Arrays, *names: str) -> dict[str, Any]:
    """NaN for what this chain's protocol does not measure."""
    return {name: result[name].item() if name in result else np.nan for name in names}


def _chain_row(chain: ChainJob, result: Arrays) -> dict[str, Any]:
    statistics, own = Statistics.of(result), _scalars(result, "rhat", "ess")
    return {
        **_keys(chain),
        "method": chain.sampler.method,
        "width": chain.width,
        "size": chain.target.size,
        "draws": chain.sampler.draws,
        **_scalars(result, "transitions", "step_size", "acceptance", "divergences"),
        "stuck": statistics.stuck,
        **own,
        **_scalars(result, "components", "dominant_weight", "control_components", "mixtures_converged"),
        "warnings": " ".join(chain_warnings([statistics]) + mixing_warnings(own["rhat"], own["ess"])),
    }


def _estimates(repeats: Measured, pooled: Arrays) -> pd.DataFrame:
    """The KLs of one Gaussian, a row a chain."""
    columns = {"kl": "kl", "null": "kl_null", "local": "kl_local"}
    estimates = pd.DataFrame([_scalars(result, *columns) for _, result in repeats]).rename(columns=columns)
    return estimates.assign(kl_symmetric=pooled.get("symmetric", np.nan))


def _with_interval(values: pd.Series, prefix: str) -> dict[str, float]:
    estimate = over_repeats(values)
    return {str(values.name): estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}


def _judged(repeats: Measured, pooled: Arrays) -> Iterator[TableRows]:
    """A setting's rows of `kl` and `gate`. `pooled` is empty under the paper protocol."""
    chain, estimates = repeats[0][0], _estimates(repeats, pooled)
    means = estimates.mean(skipna=False)
    null_share = means.kl_null / means.kl if means.kl > 0 else np.nan
    per_weight = chain.sampler.draws / chain.target.size
    uncorrected = pooled.get("symmetric_uncorrected", np.array(np.nan)).item()
    found = mixing(np.array([result["watched"] for _, result in repeats]))
    unmixed = chain_reason(found, [Statistics.of(result) for _, result in repeats])
    if pooled:
        reasons = gate.symmetric_reasons(uncorrected, means.kl_symmetric)
    else:
        reasons = gate.plain_reasons(null_share, per_weight)
    if unmixed:
        reasons = [*reasons, f"the chains have not converged ({in_words(unmixed)})"]
    for (job, result), single in zip(repeats, estimates.to_dict("records"), strict=True):
        if "dominant_kl" in result:
            yield "kl", _keys(job) | {"fit": "dominant", "kl": result["dominant_kl"].item()}
        yield "kl", _keys(job) | {"fit": "single"} | single
    measured = [pooled] if pooled else [result for _, result in repeats]
    accuracies = pd.DataFrame([_scalars(result, *ACCURACIES) for result in measured])
    row = {
        **_setting(chain),
        "repeats": len(repeats),
        "kl": means.kl,
        "kl_null": means.kl_null,
        **_with_interval(estimates.kl_symmetric, "symmetric_"),
        "symmetric_bias": uncorrected - means.kl_symmetric,
        **_with_interval(estimates.kl_local, "local_"),
        **accuracies.mean(skipna=False),
        "null_share": null_share,
        "draws_per_weight": per_weight,
        **found._asdict(),
        **_scalars(pooled, "weights_rhat"),
        "mixed": not unmixed,
        "passed": not reasons,
        "reason": "; ".join(reasons),
    }
    yield "gate", row


def _against_draws_rows(chain: ChainJob, result: Arrays) -> Iterator[TableRows]:
    if "against_draws" in result:
        whole = chain.sampler.draws, result["kl"].item(), result["null"].item()
        for draws, kl, null in [*result["against_draws"], whole]:
            yield "kl_draws", _keys(chain) | {"draws": int(draws), "kl": kl, "kl_null": null}


def _trace(chain: ChainJob, weight: int, values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(_keys(chain) | {"weight": weight, "draw": np.arange(len(values)), "value": values})


def _weight_and_fits(chain: ChainJob, result: Arrays, role: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    weight = result[f"{role}_weight"].item()
    fits = [
        _keys(chain) | {"weight": weight, "fit": fit, "mean": mean, "sd": sd}
        for fit, (mean, sd) in zip(("single", "dominant"), result[f"{role}_fits"], strict=False)
    ]
    mixture = _scalars(result, "components", "dominant_weight")
    return _trace(chain, weight, result[f"{role}_draws"]), pd.DataFrame(fits).assign(**mixture)


def _random_weight(measured: Measured) -> Tables:
    """Of the first chain nearest to the paper's: its protocol, depth 3, ReLU, several components."""

    def distance(chain: ChainJob, result: Arrays) -> tuple[float, ...]:
        offset = abs(chain.depth - FIGURE_7_DEPTH)
        return chain.protocol != "paper", offset, chain.slope, result.get("components") == 1

    draws, fits = _weight_and_fits(*min(measured, key=lambda pair: distance(*pair)), "random")
    return {"weight_draws": draws, "weight_fits": fits}


def _picked_weight(measured: Measured) -> Tables:
    """The most multimodal weight of the paper's chains, and that weight in full_size's of the same network.

    Chains that have such a counterpart come first.
    """

    def counterparts(chain: ChainJob) -> Measured:
        network = "full_size", chain.depth, chain.slope
        return [(job, result) for job, result in measured if (job.protocol, job.depth, job.slope) == network]

    short = [pair for pair in measured if pair[0].protocol == "paper"]
    if not short:
        return {}
    chain, result = max(short, key=lambda pair: (bool(counterparts(pair[0])), pair[1]["picked_score"].item()))
    draws, fits = _weight_and_fits(chain, result, "picked")
    weight = result["picked_weight"].item()
    long = [_trace(job, weight, other["kept"][:, weight]) for job, other in counterparts(chain)]
    return {"picked_draws": pd.concat([draws, *long], ignore_index=True), "picked_fits": fits}


def _two_weights(result: Arrays) -> Tables:
    fits = [
        (fit, *result["mean"], *result[fit][np.triu_indices(2)], kl)
        for fit, kl in (("full", 0.0), ("meanfield", result["kl"].item()))
    ]
    columns = ["fit", "weight", "bias", "weight_variance", "covariance", "bias_variance", "kl"]
    density = np.column_stack([result["grid"], result["mass"]]).astype(np.float32)
    return {
        "two_weight_posterior": pd.DataFrame(density, columns=["weight", "bias", "mass"]),
        "two_weight_fits": pd.DataFrame(fits, columns=columns),
    }


def _pieces(measured: Measured, pooled: Measured) -> Iterator[TableRows]:
    for setting, repeats in groupby(measured, key=lambda pair: _setting(pair[0])):
        own = next((result for first, result in pooled if _setting(first) == setting), {})
        yield from _judged(list(repeats), own)
    for chain, result in measured:
        yield "chains", _chain_row(chain, result)
        yield from _against_draws_rows(chain, result)
        seconds = {"sampling_seconds": result["seconds"].item()}
        yield "timing", _keys(chain) | _scalars(result, "gradients") | seconds


def make_tables(config: Config, results: Results) -> Tables:
    measured = list(results.of(measure_chain))
    ((_, two_weights),) = results.of(two_weight_posterior)
    tables = collect(_pieces(measured, list(results.of(pool_chains))))
    return tables | _random_weight(measured) | _picked_weight(measured) | _two_weights(two_weights)
