"""What depth and width do to mean-field's predictions, counted over the series."""

from collections import Counter

from bnnexp.claims import Claim, Rule
from bnnexp.experiments.function_space.claims import AWAY, GAIN, ON_DATA, WIDTH
from bnnexp.experiments.function_space.config import Config
from bnnexp.report.words import by_verdict
from bnnexp.runner.tables import Tables


def tally(claims: dict[str, Claim], rule: Rule) -> Counter[str]:
    """The verdicts of the series that the claim itself rests on."""
    whole = claims[rule.id]
    each = [
        own for name, own in claims.items() if name.startswith(f"{rule.id}_") and own.source == whole.source
    ]
    return Counter(claim.verdict for claim in each or [whole])


def in_words(counts: Counter[str], holds: str, fails: str) -> str:
    """As in "nearer in 2 of 7 series, further in 4 and undecided in 1"."""
    words = {"supported": holds, "contradicted": fails, "inconclusive": "undecided"}
    parts = [f"{word} in {counts[verdict]}" for verdict, word in words.items() if counts[verdict]]
    parts[0] += f" of {counts.total()} series"
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _only_where_narrower(config: Config, claims: dict[str, Claim]) -> bool:
    """Whether depth helps on the data in each series of equal weights, and harms in each of one width."""
    found = {
        (series.networks, claim.verdict)
        for series in config.along("depth")
        if (claim := claims.get(f"{ON_DATA.id}_{series.name}"))
    }
    return found == {("equal_weights", "supported"), ("one_width", "contradicted")}


def _of_depth(config: Config, claims: dict[str, Claim]) -> str:
    on_data, away, gain = (tally(claims, rule) for rule in (ON_DATA, AWAY, GAIN))
    both = on_data + away
    if both["supported"] == both.total():
        lead = "Depth brings mean-field's predictions nearer to the posterior's, as the paper says."
    elif _only_where_narrower(config, claims) and not away["supported"]:
        lead = (
            "At a fixed width, depth takes mean-field's predictions further from the posterior's. It helps "
            "only at a fixed parameter count, which is the paper's design, and where deeper also means "
            "narrower."
        )
    elif not both["contradicted"]:
        lead = (
            "This run does not settle whether depth brings mean-field's predictions nearer to the "
            "posterior's."
        )
    elif both["supported"]:
        lead = "Depth does not reliably bring mean-field's predictions nearer to the posterior's."
    else:
        lead = "Depth brings mean-field's predictions no nearer to the posterior's in any series tried."
    return (
        f"{lead} On the data, the deepest network is {in_words(on_data, 'nearer', 'further')}. Away from the "
        f"data it is {in_words(away, 'nearer', 'further')}. The paper's own claim is about the gain from a "
        f"full covariance, which in the deepest network is {in_words(gain, 'smaller', 'greater')}."
    )


def answer(config: Config, tables: Tables, claims: dict[str, Claim]) -> list[str]:
    of_width = by_verdict(
        claims[WIDTH.id],
        "Width moves mean-field's predictions towards the prior's, as Coker et al. (2022) proved for tanh.",
        "With tanh, width does not move mean-field's predictions towards the prior's.",
        "This run does not settle whether width moves mean-field's predictions towards the prior's.",
    )
    return [
        *([_of_depth(config, claims)] if config.along("depth") else []),
        *([of_width] if config.along("width") else []),
    ]
