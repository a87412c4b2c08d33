"""A config file gives a request or a `UserError`, whatever it holds."""

import random
from collections import Counter
from pathlib import Path

import pytest

from bnnexp.cli import user_config
from bnnexp.cli.config_limits import MAX_DEPTH, MAX_VALUES
from bnnexp.cli.launcher import hydra_launcher
from bnnexp.cli.main import main
from bnnexp.cli.requests import Arguments, requests
from bnnexp.errors import UserError

pytestmark = pytest.mark.usefixtures("toy")
CONFIGS = Path(__file__).parent / "configs"
GOOD = b"""\
defaults: [config, _self_]
experiment: toy
size: &sizes [1, 2]
seed: 3
repeats: ${seed}
interval: *sizes
data:
  <<: {label: 007}
  tags: [a, "b c"]
"""
PIECES = [
    *b"[ ] { } : , - ? | > # ' \" ~ . *sizes &sizes <<:".split(),
    *(b"${", b"${size}", b"${data}", b"???", b"---", b".nan", b"1e999", b"0x", b"1:2"),
    *(b"!!bool ", b"!!int ", b"!!set ", b"!!binary ", b"!!timestamp ", b"!!omap ", b"!mine "),
    *(b"\n", b"\n  ", b"\t", b"\0", b"\xff", b"null", b"\nhydra/launcher: ", b"\ndefaults: ", b"\nbudget: "),
]


def chain_of_aliases(levels):
    return "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param((CONFIGS / "alias.yaml").read_text(), "limit of 10,000", id="aliases"),
        pytest.param((CONFIGS / "deep.yaml").read_text(), "line 2: nested", id="deep"),
        pytest.param(chain_of_aliases(600), "limit of 10 levels", id="deep by aliases"),
        pytest.param("size: &a [*a]", "*a is inside itself", id="circle"),
        pytest.param("#" * 200_001, "limit of 200 kB", id="large"),
        pytest.param(f"defaults: {['other'] * 20}", "limit of 20 files", id="files"),
        pytest.param("experiment: toy\nshift: " + "${seed}" * 21, "limit of 20 references", id="references"),
        pytest.param("experiment: toy\nshift: " + "${by_budget:" * 400 + "1" + "}" * 400, "deep", id="calls"),
    ],
)
def test_a_file_over_a_limit_is_refused(tmp_path, capsys, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    (tmp_path / "other.yaml").write_text("seed: 1")
    assert main(["--config", str(tmp_path / "mine.yaml"), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_file_at_the_limits_is_read(tmp_path):
    # Besides its items, the file has its mapping, two keys and two lists; an alias counts the list again.
    items = [0] * ((MAX_VALUES - 5) // 2)
    (tmp_path / "wide.yaml").write_text(f"a: &a {items}\nb: *a")
    assert user_config.read(tmp_path / "wide.yaml").values == {"a": items, "b": items}
    (tmp_path / "deep.yaml").write_text(chain_of_aliases(MAX_DEPTH - 1))
    assert str(user_config.read(tmp_path / "deep.yaml").values["a9"]) == "[[[[[[[[[1]]]]]]]]]"


def test_aliases_merges_and_references_within_the_limits_work(tmp_path):
    (tmp_path / "mine.yaml").write_bytes(GOOD)
    [request] = requests(Arguments({}, file=user_config.read(tmp_path / "mine.yaml")))
    config = request.variants[0].config
    assert (config.interval, config.repeats, config.data.label) == ((1, 2), 3, "007")


def damaged(rng):
    if rng.random() < 0.15:
        return rng.randbytes(rng.randrange(40))
    content = GOOD
    for _ in range(rng.randint(1, 3)):
        # Mostly where a value starts, since damage elsewhere seldom gets past the parser.
        values = [n + 2 for n in range(len(content)) if content[n : n + 2] == b": "]
        start = rng.choice(values) if rng.random() < 0.6 else rng.randrange(len(content))
        content = content[:start] + rng.choice(PIECES) + content[start + rng.choice([0, 0, 1, 3, 8]) :]
    return content


def test_random_bytes_and_damaged_files_give_a_request_or_a_short_message(tmp_path):
    rng, outcomes = random.Random(0), Counter()
    for _ in range(250):
        (tmp_path / "mine.yaml").write_bytes(content := damaged(rng))
        try:
            arguments = Arguments({}, file=user_config.read(tmp_path / "mine.yaml"))
            outcomes["read"] += len(requests(arguments))
            hydra_launcher(arguments)
        except UserError as error:
            assert 0 < len(str(error).splitlines()) <= 2, content
            outcomes["refused"] += 1
    assert outcomes["read"] > 5 and outcomes["refused"] > 100
