"""The tables of hmc_kl; docs/experiments/hmc_kl.md lists their columns."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from bnnexp.experiments.hmc_kl.compute import measure_chain, two_weight_posterior
from bnnexp.experiments.hmc_kl.config import Config
from bnnexp.experiments.hmc_kl.gate import objections
from bnnexp.experiments.hmc_kl.protocols import ChainJob
from bnnexp.inference.convergence import chain_fault, mixing
from bnnexp.numerics.mcmc.diagnostics import chain_warnings, mixing_warnings
from bnnexp.numerics.mcmc.settings import Statistics
from bnnexp.runner.claims import over_repeats
from bnnexp.runner.tables import Piece, Tables, collect
from bnnexp.runner.unit import Arrays, Results

Measured = list[tuple[ChainJob, Arrays]]

FIGURE_7_DEPTH = 3


def _setting(chain: ChainJob) -> dict[str, Any]:
    return {"protocol": chain.protocol, "prior": chain.prior, "depth": chain.depth, "slope": chain.slope}


def _keys(chain: ChainJob) -> dict[str, Any]:
    return _setting(chain) | {"repeat": chain.repeat}


def _scalars(result: Arrays, *names: str) -> dict[str, Any]:
    """NaN for what this chain's protocol does not measure."""
    return {name: result[name].item() if name in result else np.nan for name in names}


def _kl_rows(chain: ChainJob, result: Arrays) -> Iterator[Piece]:
    keys = _keys(chain)
    if chain.protocol == "paper":
        yield "kl", keys | {"fit": "dominant", "kl": result["dominant_kl"].item()}
    estimates = {"kl": result["kl"], "kl_null": result["null"], "kl_corrected": result["corrected"]}
    yield "kl", keys | {"fit": "single"} | _scalars(estimates, *estimates)


def _chain_row(chain: ChainJob, result: Arrays) -> dict[str, Any]:
    statistics, own = Statistics.of(result), _scalars(result, "rhat", "ess")
    return {
        **_keys(chain),
        "method": chain.sampler.method,
        "width": chain.model.architecture.sizes[1],
        "size": chain.model.size,
        "draws": chain.sampler.draws,
        **_scalars(result, "transitions", "step_size", "acceptance", "divergences"),
        "stuck": statistics.stuck,
        **own,
        **_scalars(result, "components", "dominant_weight", "control_components"),
        **_scalars(result, "mixtures_converged", "modes_p_value", "untested_weights"),
        "warnings": " ".join(chain_warnings([statistics]) + mixing_warnings(own["rhat"], own["ess"])),
    }


def _gate_row(repeats: Measured) -> dict[str, Any]:
    chain = repeats[0][0]
    kl, null, corrected, watched = (
        np.array([result[name] for _, result in repeats]) for name in ("kl", "null", "corrected", "watched")
    )
    null_share = null.mean() / kl.mean() if kl.mean() > 0 else np.nan
    per_weight = chain.sampler.draws / chain.model.size
    found, estimate = mixing(watched), over_repeats(corrected)
    fault = chain_fault(found, [Statistics.of(result) for _, result in repeats])
    reasons = objections(null_share, per_weight, fault)
    return {
        **_setting(chain),
        "repeats": len(repeats),
        "kl": kl.mean(),
        "kl_null": null.mean(),
        "kl_corrected": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "null_share": null_share,
        "draws_per_weight": per_weight,
        **found._asdict(),
        "mixed": not fault,
        "passed": not reasons,
        "reason": "; ".join(reasons),
    }


def _against_draws_rows(chain: ChainJob, result: Arrays) -> Iterator[Piece]:
    if "against_draws" in result:
        whole = chain.sampler.draws, result["kl"].item(), result["null"].item()
        for draws, kl, null in [*result["against_draws"], whole]:
            yield "kl_draws", _keys(chain) | {"draws": int(draws), "kl": kl, "kl_null": null}


def _one_weight(measured: Measured) -> Tables:
    """Of the first chain nearest to the paper's: its protocol, depth 3, ReLU, several components."""

    def distance(chain: ChainJob, result: Arrays) -> tuple[float, ...]:
        offset = abs(chain.depth - FIGURE_7_DEPTH)
        return chain.protocol != "paper", offset, chain.slope, result["components"].item() == 1

    chain, result = min(measured, key=lambda m: distance(*m))
    keys = _keys(chain) | _scalars(result, "weight")
    values = result["weight_draws"]
    fits = [
        keys | {"fit": fit} | dict(zip(("mean", "sd"), result[f"{fit}_marginal"], strict=True))
        for fit in ("single", "dominant")
    ]
    return {
        "weight_draws": pd.DataFrame(keys | {"draw": np.arange(len(values)), "value": values}),
        "weight_fits": pd.DataFrame(fits).assign(**_scalars(result, "components", "dominant_weight")),
    }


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


def _pieces(measured: Measured) -> Iterator[Piece]:
    for _, repeats in groupby(measured, key=lambda pair: _setting(pair[0])):
        yield "gate", _gate_row(list(repeats))
    for chain, result in measured:
        yield from _kl_rows(chain, result)
        yield "chains", _chain_row(chain, result)
        yield from _against_draws_rows(chain, result)
        seconds = {"sampling_seconds": result["seconds"].item()}
        yield "timing", _keys(chain) | _scalars(result, "gradients") | seconds


def make_tables(config: Config, results: Results) -> Tables:
    measured = list(results.of(measure_chain))
    ((_, two_weights),) = results.of(two_weight_posterior)
    return collect(_pieces(measured)) | _one_weight(measured) | _two_weights(two_weights)
