import pandas as pd

from bnnexp.cli.requests import Arguments, requests
from bnnexp.data.fashion_files import Unavailable


def test_it_belongs_to_all_only_at_the_paper_budget():
    def budgets(typed):
        made = requests(Arguments({"experiment": "all", "budget": typed}))
        return [v.config.budget for own in made if own.experiment.name == "image_depth" for v in own.variants]

    assert (budgets("quick"), budgets("[smoke,paper]")) == ([], ["paper"])


def test_meanfield_and_the_control_run_at_each_depth_and_the_others_at_the_least(command, shell, monkeypatch):
    monkeypatch.setattr("bnnexp.inference.pooling.WAVES", (1,))  # this is no test of the reference
    command("experiment=image_depth", "budget=smoke")
    table = pd.read_csv(shell.out / "image_depth/latest/tables/distances.csv").query("region == 'data'")
    assert table.groupby("depth").method.agg(set).tolist() == [
        {"nuts", "meanfield", "ensemble", "prior"},
        {"nuts", "meanfield", "prior"},
    ]
    first = table.query("depth == 1").set_index("method")
    assert first.accuracy["ensemble"] > 2 * first.accuracy["prior"] and first.prediction_distance["nuts"] == 0
    assert (shell.out / "image_depth/latest/figures/image_depth.pdf").exists()


def test_without_fashion_mnist_it_says_how_to_get_it(command, monkeypatch):
    def locate(directory):
        raise Unavailable("FashionMNIST is not on this machine")

    monkeypatch.setattr("bnnexp.problems.builtin.fashion.locate", locate)
    assert "fashion_setup" in command("experiment=image_depth", status=1)[1]
