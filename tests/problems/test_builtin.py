from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

from bnnexp.data.fashion_files import Unavailable, locate
from bnnexp.problems.builtin import problem_named, problem_names


@pytest.mark.parametrize("name", problem_names())
def test_rows_away_are_further_from_the_training_rows_than_held_out_ones_and_repeats_differ(name, request):
    if name == "fashion":
        try:
            locate(None)
        except Unavailable:
            pytest.skip("needs FashionMNIST")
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
