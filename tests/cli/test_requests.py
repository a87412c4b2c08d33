import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnnexp.cli import user_config
from bnnexp.cli.compose import BUDGETS
from bnnexp.cli.keys import keys_of
from bnnexp.cli.main import main
from bnnexp.cli.overrides import split
from bnnexp.cli.requests import Arguments, requests
from bnnexp.runner.experiment import experiments
from bnnexp.runner.provenance import config_yaml

REAL = sorted(experiments())
pytestmark = pytest.mark.usefixtures("toy")


def variants(*words, **options):
    [request] = requests(Arguments(split(list(words)), **options))
    return request.variants


def from_file(path, *words):
    return variants(*words, file=user_config.read(path))


def test_a_key_beats_the_budget(configure):
    assert [configure("toy", f"budget={budget}").repeats for budget in BUDGETS] == [1, 3, 5]
    assert configure("toy", "repeats=7", "budget=paper").repeats == 7


@given(
    st.lists(st.integers(1, 9), min_size=2, max_size=5), st.lists(st.integers(0, 3), min_size=2, max_size=3)
)
def test_a_sweep_and_a_list_are_one_request(sizes, seeds):
    size, seed = (",".join(map(str, values)) for values in (sizes, seeds))
    swept = variants("experiment=toy", f"size={size}", f"seed={seed}", multirun=True)
    assert swept == variants("experiment=toy", f"size=[{size}]", f"seed=[{seed}]")
    assert [variant.config.seed for variant in swept] == list(dict.fromkeys(seeds))
    assert {variant.config.size for variant in swept} == {tuple(sorted(set(sizes)))}


def test_a_whole_number_may_have_an_exponent(configure, tmp_path):
    typed = configure("meanfield_cost", "gradients=1e6", "depth=[1e0,2.0]", "data.skip=1e1", "width=2.5e1")
    assert repr((typed.gradients, typed.depth, typed.data.skip, typed.width)) == "(1000000, (1, 2), 10, 25)"
    (tmp_path / "mine.yaml").write_text("gradients: 1e6\ndepth: [1e0, 2.0]\ndata: {skip: 1e1}\nwidth: 2.5e1")
    assert from_file(tmp_path / "mine.yaml", "experiment=meanfield_cost")[0].config == typed
    swept = variants("experiment=toy", "repeats=1e1,10,1e2", multirun=True)
    assert [variant.label for variant in swept] == ["repeats=10", "repeats=100"]


def test_a_list_is_one_value_where_the_key_holds_a_sequence():
    [variant] = variants("experiment=toy", "interval=[-1,2]")
    assert variant.config.interval == (-1.0, 2.0)
    swept = variants("experiment=toy", "interval=[-1,2],[0,3]", multirun=True)
    assert [variant.swept for variant in swept] == [{"interval": [-1, 2]}, {"interval": [0, 3]}]


@pytest.mark.parametrize(
    "text", ["~/Données (1).csv", "a=b,c.csv", "007", "1e3", "true", "${", "${seed}", "???", "[x]"]
)
def test_text_arrives_as_typed_and_again_through_config_yaml(tmp_path, text):
    [request] = requests(Arguments({"experiment": "toy", "data.label": text, "shift": "1e-7"}))
    assert request.variants[0].config.data.label == text
    (tmp_path / "config.yaml").write_text(config_yaml(request))
    assert from_file(tmp_path / "config.yaml") == request.variants


@pytest.mark.parametrize(
    ("text", "tags"),
    [("1", ("1",)), ("[007, âge]", ("007", "âge")), ("a,b", ("a", "b")), ("['a,b',it's]", ("a,b", "it's"))],
)
def test_lists_of_text(configure, text, tags):
    assert configure("toy", f"data.tags={text}").data.tags == tags


def test_a_sweep_of_text_but_not_of_a_file_with_a_comma_in_its_name(tmp_path):
    assert len(variants("experiment=toy", "data.label=a.csv,é.csv", multirun=True)) == 2
    (tmp_path / "a,b.csv").touch()
    assert len(variants("experiment=toy", f"data.label={tmp_path}/a,b.csv", multirun=True)) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "head", ["experiment: toy", "defaults: [config, {override /experiment: toy}, _self_]"]
)
def test_the_users_config_file(tmp_path, encoding, head):
    text = f"# @package _global_\r\n{head}\r\nshift: 1e-3\r\nrepeats: 2\r\ndata:\r\n  label: 007\r\n"
    (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
    [variant] = from_file(tmp_path / "mine.yml", "repeats=4")
    assert (variant.config.shift, variant.config.repeats, variant.config.data.label) == (0.001, 4, "007")


@pytest.mark.parametrize(("order", "seed"), [("base, _self_", 1), ("base", 1), ("_self_, base", 7)])
def test_a_defaults_list_takes_in_another_file(tmp_path, order, seed):
    (tmp_path / "base.yaml").write_text("seed: 7\nrepeats: 2\n")
    (tmp_path / "mine.yaml").write_text(f"defaults: [{order}]\nexperiment: toy\nseed: 1\n")
    [variant] = from_file(tmp_path / "mine.yaml")
    assert (variant.config.seed, variant.config.repeats) == (seed, 2)


def test_a_list_gives_a_launcher_as_many_jobs_as_a_sweep():
    [request] = requests(Arguments({"experiment": "toy", "size": "[1,2]", "seed": "0,1"}, multirun=True))
    assert [(job.seed, *job.size) for job in request.jobs] == [(0, 1), (0, 2), (1, 1), (1, 2)]


@pytest.mark.parametrize(("text", "labels"), [("null,a", [None, "a"]), ("range(1,3)", ["1", "2"])])
def test_sweeps_of_text_know_null_and_range(text, labels):
    swept = variants("experiment=toy", f"data.label={text}", multirun=True)
    assert [variant.config.data.label for variant in swept] == labels


@pytest.mark.parametrize(("name", "head"), [("toy", ""), ("mine", "defaults: [toy]\n")])
def test_an_experiment_file_in_the_users_folder(tmp_path, name, head):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / f"{name}.yml").write_text(f"{head}repeats: 8\n")
    assert variants(f"experiment={name}", config_dir=tmp_path)[0].config.repeats == 8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("experiment=tyo", "unknown experiment 'tyo'"),
        ("experiment=toy sise=1", "did you mean 'size'"),
        ("experiment=toy +typo=1", "no key 'typo'"),
        ("experiment=toy ~size", "cannot remove"),
        ("experiment=toy size", "not key=value"),
        ("experiment=toy size=1,2", "add --multirun"),
        ("experiment=toy size=1.5", "whole number"),
        ("experiment=toy repeats=1e-1", "whole number"),
        ("experiment=toy seed=1e30", ("seed=", "digits")),
        ("experiment=toy seed=inf", "whole number"),
        ("experiment=warping interval=[1]", "[low,high]"),
        ("experiment=warping interval=[]", "[low,high]"),
        ("experiment=warping interval=[1,2,3]", "[low,high]"),
        ("experiment=warping interval=1", "[low,high]"),
        pytest.param("experiment=toy size=" + "[" * 600 + "]" * 600, "cannot read", id="deep list"),
        ("experiment=toy size=true", "whole number"),
        ("experiment=toy size=[]", "empty"),
        ("experiment=toy size=[1,", "cannot read"),
        ("experiment=toy size=0", ("size=0", "greater", " 1")),
        ("experiment=toy shift=nan", "finite"),
        ("experiment=toy shift=", ("shift=", "number")),
        ("experiment=toy shift=${nothing}", "nothing"),
        ("experiment=toy seed=[]", "empty"),
        ("experiment=toy budget=fast", "smoke, quick, paper"),
        ("experiment=toy data=other", "'plain'"),
        ("experiment=toy workers=[1,2]", "cannot be swept"),
        ("experiment=toy -m seed=range(1000000000)", "1000 values"),
        ("experiment=toy -m seed=range(40) repeats=range(1,40)", "1000 combinations"),
        ("experiment=toy -m seed=interval(0,1)", "can be swept"),
        ("experiment=toy hydra/launcher=joblib", "add --multirun"),
        ("experiment=toy -m hydra/launcher=jobib", "did you mean 'joblib'"),
        ("experiment=toy -m hydra/launcher=joblib hydra.launcher.n_job=1", "n_job"),
        ("experiment=toy -m hydra/launcher=joblib hydra.launcher.n_jobs=many", "n_jobs"),
        ("experiment=toy hydra.run.dir=x", "--out"),
        ("experiment=toy --otu x", "unrecognized"),
        ("experiment=all depth=1", ("experiment=all", "no key 'depth'", "budget, seed")),
        ("seed=1", "add experiment=NAME"),
        ("--config nowhere.yaml", "nowhere.yaml"),
        ("--config-name nowhere", "nowhere.yaml"),
        ("--config broken.yaml", "broken.yaml, line 2"),
        ("--config twice.yaml", "duplicate key"),
        ("--config-dir . -cn typo", "no key 'sise'"),
        ("--config typo.yml --config twice.yaml", "once"),
        ("--config lost.yaml", "'base' in defaults"),
        ("--config pinned.yaml budget=paper", "only relabel"),
        ("--config-dir . experiment=toy", "no config.yaml"),
        ("experiment=toy -m size=range(1,4,0)", "step"),
        ("experiment=toy -m shift=range(0.5,2,0)", "step"),
        ("experiment=toy interval=-5,5", "'interval=[-5,5]'"),
        ("experiment=toy seed={}", "seed takes a value"),
        ("experiment=toy -m data.tags=[a],[b]", "cannot be swept"),
        ("experiment=toy -m hydra/launcher=submitit_slurm hydra.launcher.exclude=n[1-3]", "quote it twice"),
        ("report", "takes run folders"),
        ("report .", "no manifest.json"),
    ],
)
def test_a_mistake_gets_a_short_message_and_no_folder(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("broken.yaml").write_text("experiment: toy\nsize: a: b\n")
    Path("twice.yaml").write_text("experiment: toy\nsize: 1\nsize: 2\n")
    Path("typo.yml").write_text("experiment: toy\nsise: 1\n")
    Path("lost.yaml").write_text("defaults: [base]\nexperiment: toy\n")
    Path("pinned.yaml").write_text("experiment: toy\nbudget: smoke\nrepeats: 1\n")
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    facts = [cause] if isinstance(cause, str) else cause
    assert all(fact in err for fact in facts) and len(err.splitlines()) <= 2 and not out
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", REAL)
def test_help_shows_every_key_with_its_meaning(capsys, name):
    assert main([f"experiment={name}", "--help"]) == 0
    shown = capsys.readouterr().out
    for key_name, key in keys_of(experiments()[name].schema).items():
        assert key.description and f"\n  {key_name.removesuffix('.name')}=" in shown


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("budget", BUDGETS)
def test_config_yaml_holds_the_whole_config(tmp_path, name, budget):
    [request] = requests(Arguments({"experiment": name, "budget": budget}))
    (tmp_path / "config.yaml").write_text(config_yaml(request))
    assert from_file(tmp_path / "config.yaml") == request.variants


def test_questions_and_typos_import_nothing_heavy(tmp_path):
    script = (
        "import sys; import bnnexp; from bnnexp.cli.main import main\n"
        "codes = [main(a.split()) for a in ('', '--help', '--version', 'experiment=hmc_kl deph=1')]\n"
        "print(codes, {'torch', 'numpy', 'numba', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert out.endswith("[0, 0, 0, 2] set()\n")
    assert all(f"\n  {name} " in out for name in REAL)
