"""`bnnexp report` redraws in the user's style; on a damaged run folder it exits 2 and changes nothing."""

import gzip
import json
import random
import re
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import matplotlib
import pytest
from shell import Page, manifest_of

from bnnexp.cli.main import main


@pytest.fixture(scope="module")
def finished(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOY_GATE", str(folder))
        assert main(["experiment=toy", "size=1", "seed=[0,1]", "--out", str(folder)]) == 0
    return folder / "toy/v001"


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def contents(run):
    return {path: (path.read_bytes(), path.stat().st_ino) for path in run.rglob("*") if path.is_file()}


def refusal(run, capsys, *flags):
    """The message, or None where the run was redrawn."""
    before = contents(run)
    status = main(["report", str(run), *map(str, flags)])
    message = capsys.readouterr().err
    if status == 0:
        return None
    assert status == 2 and contents(run) == before and len(message.splitlines()) <= 2, message
    return message


def edit_manifest(run, edit):
    manifest = manifest_of(run)
    edit(manifest)
    (run / "manifest.json").write_text(json.dumps(manifest))


def replace_in(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m: m.pop("variants"), "variants is missing"),
        (lambda m: m["variants"].clear(), "variants is not"),
        (lambda m: m["variants"].pop(), "2 parts for 1 variants"),
        (lambda m: m["variants"][1].pop("swept"), "variants.1.swept is missing"),
        (lambda m: m["variants"][0]["config"].pop("budget"), "config.budget is missing"),
        (lambda m: m["variants"][0]["config"].pop("shift"), r"(?s)manifest\.json.*'checksums'"),
        (lambda m: m["variants"][0]["config"].update(size="x"), "manifest.json is damaged"),
        (lambda m: m["tables"].pop("means"), r"(?s)manifest\.json.*'checksums'"),
        (lambda m: m.pop("hardware"), "hardware is missing"),
        (lambda m: m.pop("cpu_seconds"), "cpu_seconds is missing"),
    ],
)
def test_an_entry_gone_from_the_manifest_is_named(run, capsys, edit, cause):
    edit_manifest(run, edit)
    assert re.search(cause, refusal(run, capsys))


def test_a_changed_cell_is_refused_unless_it_is_meant(run, capsys, unrendered):
    replace_in(run / "tables/means.csv", b"none", b"other")
    assert re.search(r"(?s)means\.csv.*'checksums'", refusal(run, capsys))
    edit_manifest(run, lambda manifest: manifest.pop("checksums"))
    assert refusal(run, capsys) is None and "labelled other" in (run / "report.html").read_text()
    replace_in(run / "tables/means.csv", b"quick", b"paper")
    assert re.search("budget.*'paper'.*'quick'", refusal(run, capsys))


def test_other_line_ends_and_a_path_in_another_encoding_are_no_damage(run, capsys, unrendered):
    replace_in(run / "tables/means.csv", b"\r\n", b"\n")
    edit_manifest(run, lambda manifest: manifest.update(command="bnnexp --config donn\udce9es.yaml"))
    assert refusal(run, capsys) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experiment", "table", "label", "cause"),
    [
        ("iris_depth", "summary", b"standard,", "cannot draw"),
        ("product_matrix", "covariances", b"linear,", "no longer give"),
    ],
)
def test_a_changed_label_in_a_released_folder(tmp_path, capsys, unrendered, experiment, table, label, cause):
    with tarfile.open(Path(__file__).parents[1] / "released/97f5774.tar.xz") as tar:
        tar.extractall(tmp_path, [file for file in tar if f"/{experiment}/" in file.name], filter="data")
    run = tmp_path / "97f5774" / experiment
    replace_in(run / f"tables/{table}.csv", label, label.title())
    assert cause in refusal(run, capsys)


def test_without_checksums_nothing_that_the_report_had_may_be_lost(run, capsys, unrendered):
    edit_manifest(run, lambda manifest: manifest.pop("checksums"))
    replace_in(run / "report.json", b"toy_means", b"toy_other")
    assert "figure toy_other" in refusal(run, capsys)


def places(tree):
    """(container, key) of every entry, at any depth."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def damaged(manifest, rng):
    container, key = rng.choice(list(places(manifest)))
    if rng.random() < 0.4:
        del container[key]
    else:
        container[key] = rng.choice(
            [None, True, -1, 10**400, float("nan"), "", "x", "${", [], [[]], {}, {"a": 1}]
        )
    text = json.dumps(manifest).encode()
    return rng.choices(
        [text, text[: rng.randrange(len(text))], rng.randbytes(30), b"[" * 10**5], [20, 1, 1, 1]
    )[0]


@pytest.mark.slow
@pytest.mark.parametrize("checksums", [True, False])
def test_a_damaged_manifest_is_refused_or_gives_the_same_claims(run, capsys, unrendered, checksums):
    if not checksums:
        edit_manifest(run, lambda manifest: manifest.pop("checksums"))
    whole, claims = (run / "manifest.json").read_text(), (run / "claims.csv").read_bytes()
    rng, refused = random.Random(0), Counter()
    for _ in range(40):
        (run / "manifest.json").write_bytes(damaged(json.loads(whole), rng))
        refused[refusal(run, capsys) is not None] += 1
        assert (run / "claims.csv").read_bytes() == claims
    assert refused[True] > 10 and refused[False] > 3


def test_a_table_in_gzip_is_read_checked_and_linked(run, capsys, unrendered):
    plain, packed = run / "tables/means.csv", run / "tables/means.csv.gz"
    content = plain.read_bytes()
    plain.unlink()
    packed.write_bytes(gzip.compress(content))
    assert refusal(run, capsys) is None and packed in Page(run / "report.html").targets()
    packed.write_bytes(gzip.compress(content.replace(b"none", b"other")))
    assert re.search(r"(?s)means\.csv.*'checksums'", refusal(run, capsys))
    packed.write_bytes(gzip.compress(content)[:30])
    assert "means.csv.gz is damaged" in refusal(run, capsys)


def test_figures_go_to_another_folder_at_a_width_and_in_a_style_with_no_stamp(run, tmp_path, monkeypatch):
    saved, savefig, before = [], matplotlib.figure.Figure.savefig, contents(run)
    monkeypatch.setattr(
        matplotlib.figure.Figure, "savefig", lambda f, *a, **k: (saved.append(f), savefig(f, *a, **k))
    )
    (tmp_path / "mine.mplstyle").write_text("font.size: 12\nsavefig.dpi: 100\ntext.usetex: True\n")
    flags = "--style", tmp_path / "mine.mplstyle", "--width", 4, "--no-stamp", "--to", tmp_path / "paper"
    assert main(["report", str(run), *map(str, flags)]) == 0 and contents(run) == before
    assert {path.name for path in (tmp_path / "paper").iterdir()} == {
        path.name for path in run.glob("figures/*")
    }
    assert matplotlib.image.imread(tmp_path / "paper/toy_means__seed_0.png").shape[:2] == (200, 400)
    assert re.search(rb"MediaBox \[ 0 0 288 144 \]", (tmp_path / "paper/toy_means__seed_0.pdf").read_bytes())
    [axes] = saved[0].axes
    assert not saved[0].texts and axes.title.get_size() == 12 and not axes.title.get_usetex()
    assert axes.get_xticklabels()[0].get_size() == pytest.approx(10, abs=0.01)


def test_a_named_style_redraws_in_place(run, capsys):
    before = (run / "figures/toy_means__seed_0.png").read_bytes()
    assert refusal(run, capsys, "--style", "ggplot") is None
    assert (run / "figures/toy_means__seed_0.png").read_bytes() != before


@pytest.mark.parametrize(
    ("flags", "content", "cause"),
    [
        (["--style", "gplot"], b"", "default, "),
        (["--style", "FILE"], b"font.size: big", "not a style"),
        (["--style", "FILE"], b"\xff\xfe\x00", "not a style"),
        (["--style", "FILE"], b"# nothing", "holds no setting"),
        (["--width", "140"], b"", "--width is in inches"),
        (["--width", "nan"], b"", "--width is in inches"),
        (["--width", "14cm"], b"", "invalid float value"),
        (["--to", "FILE"], b"", "not a folder"),
    ],
)
def test_a_bad_flag_is_named(run, capsys, tmp_path, flags, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal(run, capsys, *(tmp_path / "file" if flag == "FILE" else flag for flag in flags))
