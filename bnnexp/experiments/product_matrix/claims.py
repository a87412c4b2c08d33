"""The verdicts on `rules`, and the findings."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from bnnexp.claims import Claim, Estimate, Rule, exact, over_repeats, unavailable
from bnnexp.experiments.product_matrix import rules
from bnnexp.experiments.product_matrix.config import Config
from bnnexp.experiments.product_matrix.prose import PROSE
from bnnexp.experiments.product_matrix.protocol import FULL_DEPTH, PRIOR_DEPTH, PRIOR_WIDTHS
from bnnexp.runner.tables import Tables, select

COLLAPSED_ACCURACY = 0.5
NETWORK = ["activation", "depth", "repeat"]

NetworkStatistic = Callable[[pd.DataFrame], float]


def _failed(networks: pd.DataFrame) -> pd.Series:
    """NaN or collapsed."""
    return ~(networks["test_accuracy"] >= COLLAPSED_ACCURACY) | networks["off_diagonal_share"].isna()


def _over_networks(
    tables: Tables, activations: tuple[str, ...], statistic: NetworkStatistic, depths: int = 1
) -> Estimate:
    """A statistic of each repeat's networks from three matrices on, which it gets in order of depth."""
    if "networks" not in tables:
        return unavailable("FashionMNIST was not available")
    networks = tables["networks"]
    deep = networks[networks["activation"].isin(activations) & (networks["depth"] >= FULL_DEPTH)]
    if deep["activation"].nunique() < len(activations) or deep["depth"].nunique() < depths:
        wanted = "a depth" if depths == 1 else f"{depths} depths"
        return unavailable(f"needs {' and '.join(activations)} networks at {wanted} of {FULL_DEPTH} or more")
    estimate = over_repeats([statistic(rows) for _, rows in deep.sort_values("depth").groupby("repeat")])
    failed = _failed(deep).sum()
    return estimate.with_reason(f"{failed} of {len(deep)} networks failed to train" if failed else "")


def _signal(rows: pd.DataFrame) -> float:
    return (1 - rows["noise_floor"] / rows["off_diagonal_share"]).min()


def _growth(rows: pd.DataFrame, start: int = 0) -> float:
    return rows["correlation"].iloc[-1] - rows["correlation"].iloc[start]


def _grows(tables: Tables, activation: str) -> Claim:
    """The paper does not say from which depth, so from each."""
    rule, estimate = rules.GROWS[activation], partial(_over_networks, tables, (activation,), depths=2)
    depths = sorted(set(tables["networks"]["depth"])) if "networks" in tables else []
    starts = [depth for depth in depths[:-1] if depth >= FULL_DEPTH]
    if not starts:
        return rule.judge(estimate(_growth))
    rises = {
        f"{depth} to {depths[-1]} matrices": estimate(partial(_growth, start=index))
        for index, depth in enumerate(starts)
    }
    return _with_control(rule, tables, activation, _growth).judge_over_settings(rises)


def _blocks(rows: pd.DataFrame) -> float:
    return rows["block_share"].mean()


def _with_control(rule: Rule, tables: Tables, activation: str, statistic: NetworkStatistic) -> Rule:
    """The note gains the statistic's value in the untrained networks."""
    if "untrained_networks" not in tables:  # no network is deep enough to have that control
        return rule
    rows = select(tables["untrained_networks"], activation=activation).sort_values("depth")
    value = over_repeats([statistic(own) for _, own in rows.groupby("repeat")]).value
    return rule if rows.empty else replace(rule, note=f"{rule.note} Before training it is {value:.2g}.")


def _beyond_control(
    tables: Tables, activation: str, statistic: NetworkStatistic, depths: int = 1
) -> Estimate:
    """The statistic of each repeat's networks, less that of the same networks before training."""

    def excess(rows: pd.DataFrame) -> float:
        return statistic(rows) - statistic(rows[NETWORK].merge(tables["untrained_networks"], "left", NETWORK))

    return _over_networks(tables, (activation,), excess, depths)


def _added_in_rows(rows: pd.DataFrame) -> float:
    means = rows.groupby("activation")["correlation_same_row"].mean()
    return means["leaky"] - means["linear"]


def _prior_ratios(config: Config, moments: pd.DataFrame) -> dict[str, Estimate]:
    """At the run's width, and then at those that the paper may have meant."""
    sd = moments.set_index(["width", "depth"])["exact_sd"]
    return {
        f"width {width}": exact(sd[width, PRIOR_DEPTH] / sd[width, 1])
        for width in (config.width, *PRIOR_WIDTHS)
    }


def _random_exact(tables: Tables) -> Claim:
    found = tables["random_exact"].iloc[0]
    size = f"Entries that share a row are correlated at {found['correlation_same_row']:.2g}."
    rule = replace(rules.RANDOM_EXACT, note=f"{rules.RANDOM_EXACT.note} {size}")
    return rule.judge(exact(found["block_share"]))


def check(config: Config, tables: Tables) -> list[Claim]:
    linear, leaky, over = ("linear",), ("leaky",), partial(_over_networks, tables)
    return [
        rules.LEMMA.judge(exact(tables["lemma"].set_index("depth")["zero_entries"][FULL_DEPTH])),
        *(rule.judge(over((name,), _signal)) for name, rule in rules.BEYOND_NOISE.items()),
        *(_grows(tables, name) for name in rules.GROWS),
        *(
            rule.judge(_beyond_control(tables, name, _growth, 2))
            for name, rule in rules.GROWTH_LEARNED.items()
        ),
        _with_control(rules.TRAINED_BLOCKS, tables, "linear", _blocks).judge(over(linear, _blocks)),
        rules.BLOCKS_LEARNED.judge(_beyond_control(tables, "linear", _blocks)),
        rules.WITHIN_ROWS.judge(over(linear + leaky, _added_in_rows)),
        rules.LEAKY_MODES.judge(over(leaky, lambda rows: rows["multimodal_share"].iloc[0])),
        rules.LINEAR_MODES.judge(over(linear, lambda rows: rows["multimodal_share"].max())),
        rules.RANDOM_SAMPLED.judge(over_repeats(tables["random_products"]["block_share"])),
        _random_exact(tables),
        rules.PRIOR_KEPT.judge_over_settings(_prior_ratios(config, tables["prior_moments"])),
    ]


def shown_depth(depths: Iterable[int]) -> int:
    """The least at which the covariance can be full, or else the greatest."""
    ordered = sorted(depths)
    return next((depth for depth in ordered if depth >= FULL_DEPTH), ordered[-1])


def _trained_findings(networks: pd.DataFrame) -> list[str]:
    depth, failed = shown_depth(networks["depth"]), _failed(networks).sum()
    means = select(networks, depth=depth).groupby("activation", sort=False).mean(numeric_only=True)
    return PROSE.paragraphs("findings_trained", networks=networks, failed=failed, depth=depth, means=means)


def findings(config: Config, tables: Tables) -> list[str]:
    trained = _trained_findings(tables["networks"]) if "networks" in tables else []
    ratios = _prior_ratios(config, tables["prior_moments"])
    return trained + PROSE.paragraphs("findings_prior", ratios=ratios, depth=PRIOR_DEPTH)
