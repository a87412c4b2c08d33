"""What the published runs found, which the package carries so that a quick run can stand beside it."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from bnnexp.claims import Claim, Verdict
from bnnexp.report.words import WARNING, sentences
from bnnexp.runner.experiment import Experiment
from bnnexp.runner.files import write
from bnnexp.runner.manifest import table_file
from bnnexp.runner.tables import Tables, csv_text

FOLDER = Path(__file__).parent / "published_runs"
PUBLISHED = "published_"  # starts the names of a published run's tables, among those of a quick run
WORDS = {"supported": "holds", "contradicted": "fails"}


@dataclass(frozen=True)
class Published:
    """Of no run, it changes nothing."""

    answer: str = ""  # its first sentence
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)

    @classmethod
    def of(cls, experiment: Experiment) -> "Published":
        if not (path := FOLDER / f"{experiment.name}.json").exists():
            return cls()
        tables = {
            PUBLISHED + name: pd.read_csv(FOLDER / f"{experiment.name}_{name}.csv")
            for name in experiment.schema.carried
        }
        return cls(**json.loads(path.read_bytes()), tables=tables)

    def beside(self, claim: Claim) -> Claim:
        """A short run tries fewer settings, so it cannot settle what the published one leaves open."""
        if not (verdict := self.verdicts.get(claim.id)):
            return claim
        claim = replace(claim, published=verdict)
        if verdict == "inconclusive" and claim.verdict in WORDS:
            reason = (
                f"it {WORDS[claim.verdict]} in this short run, but the longer published one leaves it open"
            )
            return replace(claim, verdict=verdict, reason=reason)
        if verdict != claim.verdict == "inconclusive":
            return replace(claim, reason=f"this run is too short to decide it ({claim.reason})")
        return claim

    def remark(self, answer: str) -> str:
        """The published answer, unless the run's own starts in the same way."""
        if self.answer in ("", sentences(answer)[0]):
            return ""
        return f"bnnexp's longer, published run says: {self.answer}"


def disagreements(claims: list[Claim]) -> list[str]:
    return [
        f"{WARNING}The claim {claim.id} is {claim.verdict} here, and {claim.published} in the published run."
        for claim in claims
        if {claim.verdict, claim.published} == WORDS.keys()
    ]


def carry(experiment: Experiment, run: Path, folder: Path = FOLDER) -> None:
    """Writes what `Published` reads of a run."""
    [section] = json.loads((run / "report.json").read_bytes())
    verdicts = {claim["id"]: claim["verdict"] for claim in section["claims"]}
    found = {"answer": sentences(section["answers"][0])[0], "verdicts": verdicts}
    write(folder / f"{experiment.name}.json", json.dumps(found, indent=1) + "\n")
    for name in experiment.schema.carried:
        table = pd.read_csv(table_file(run, name)).round(5)
        write(folder / f"{experiment.name}_{name}.csv", csv_text(table, "\n"))
