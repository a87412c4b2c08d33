from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

from bnnexp.problems.builtin import fashion, problem_named, problem_names


def dim_images(part):
    """In the place of FashionMNIST, which may not be on this machine."""
    return np.random.default_rng(len(part)).integers(0, 100, (2100, 784), np.uint8), np.arange(2100) % 10


@pytest.mark.parametrize("name", problem_names())
def test_rows_away_are_further_from_the_training_rows_than_held_out_ones_and_repeats_differ(
    name, monkeypatch, request
):
    monkeypatch.setattr(fashion, "locate", lambda directory: None)
    monkeypatch.setattr(fashion, "read_part", lambda folder, part: dim_images(part))
    problem = problem_named(name)
    if problem.splits:  # a UCI table
        problem = replace(problem, split=problem.read_from(str(request.getfixturevalue("test_data") / "uci")))
    split, again, other = (problem.split(0, repeat) for repeat in (0, 0, 1))
    held_out, away = (
        pairwise_distances(x, split.data.train[:, :-1]).min(axis=1).mean()
        for x in (split.data.test[:, :-1], split.away)
    )
    assert problem.name == name and 0 < 1.2 * held_out < away
    assert np.array_equal(split.data.train, again.data.train)
    assert not np.array_equal(split.data.train, other.data.train)
