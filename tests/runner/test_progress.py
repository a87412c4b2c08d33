"""The time left, against schedules that are played out on a clock of the test's own."""

import re
from dataclasses import replace

import numpy as np
import pytest

from bnnexp.runner import machine, paces
from bnnexp.runner.pool import Step
from bnnexp.runner.progress import Progress
from bnnexp.runner.source import PACKAGE


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def task(key, seconds, needs=(), memory=0):
    return Step(str(key), "", print, frozenset(map(str, needs)), seconds, memory)


def after(tasks, durations, workers=1):
    """The progress once the first tasks have taken these times, one after another."""
    clock = Clock()
    progress = Progress(tasks, workers, clock)
    for finished, duration in zip(tasks, durations, strict=False):
        progress.tick([finished])
        clock.now += duration
        progress.advance(finished)
    return progress, clock


def test_good_estimates_give_the_true_time():
    progress, _ = after([task(n, 10) for n in range(12)], [10, 10], workers=2)
    share, line = progress.status()
    assert share == pytest.approx(20 / 70) and re.findall(r"\d+[/:]\d+", line) == ["2/12", "00:20", "00:50"]


@pytest.mark.parametrize(
    ("tasks", "seconds"),
    [
        ([task(0, 90), task(1, 1)], 90),
        ([task(2, 30, [1]), task(1, 30, [0]), task(0, 30, ["cached"])], 90),
        ([task(n, 30, memory=machine.memory()) for n in range(3)], 90),
    ],
    ids=["one long step", "a chain", "memory"],
)
def test_workers_that_cannot_help_shorten_nothing(tasks, seconds):
    assert after(tasks, [])[0].seconds_left(64) == pytest.approx(seconds)


def test_a_step_that_overruns_lengthens_the_time():
    tasks = [task(n, 1) for n in range(6)]
    progress, clock = after(tasks, [1])
    progress.tick([tasks[1]])
    for clock.now in (10, 30, 90):
        assert progress.seconds_left(1) > clock.now


@pytest.mark.parametrize("seed", range(20))
def test_the_time_left_is_within_a_factor_of_two_from_a_fifth_of_the_way_on(seed):
    """On a machine up to four times as fast or as slow, with kinds and steps that stray from their paces."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(6, size=120)
    tasks = [replace(task(n, rng.uniform(1, 10)), function=str(kind)) for n, kind in enumerate(kinds)]
    paces_here = 4 ** rng.uniform(-1, 1) * rng.lognormal(0, 0.7, 6)
    durations = np.array([own.seconds for own in tasks]) * paces_here[kinds] * rng.lognormal(0, 0.3, 120)
    left = durations[::-1].cumsum()[::-1]
    for done in np.flatnonzero((left < 0.8 * left[0]) & (left > 0.05 * left[0]))[::5]:
        assert 1 / 2 < after(tasks, durations[:done])[0].seconds_left(1) / left[done] < 2


def test_one_kinds_surprise_is_hardly_expected_of_the_others():
    tasks = [
        replace(task(n, 10), function="usual" if n else "slow") for n in (*range(1, 6), 0, *range(6, 16))
    ]
    assert after(tasks, [*[10] * 5, 300])[0].seconds_left(1) == pytest.approx(100, rel=0.2)


def test_a_run_starts_from_its_measured_paces_or_else_from_those_of_other_experiments(monkeypatch, tmp_path):
    (table := tmp_path / "paces.csv").write_text(
        "experiment,step,pace\na,fit,0.1\nb,fit,0.5\nc,fit,3\nd,fit,40\n"
    )
    monkeypatch.setattr(paces, "TABLE", table)
    monkeypatch.setattr(paces, "measured", paces.measured.__wrapped__)
    for experiment, function, seconds in ("a", "fit", 10), ("new", "fit", 50), ("a", "new", 100):
        step = replace(task(0, 100), experiment=experiment, function=function)
        assert after([step], [])[0].seconds_left(1) == pytest.approx(seconds)


def test_a_step_that_may_have_nothing_to_do_counts_once_it_is_at_work():
    tasks = [task(0, 10), replace(task(1, 600, [0]), conditional=True), task(2, 20, [1])]
    progress, clock = after(tasks, [10])
    progress.tick([tasks[1]])
    assert progress.seconds_left(1) == pytest.approx(20, abs=0.1)
    clock.now += 5
    assert progress.seconds_left(1) == pytest.approx(615, rel=0.01)


def test_a_launchers_jobs_get_no_time_left():
    share, line = after([task(0, 10), task(1, 30)], [5], workers=None)[0].status()
    assert share == pytest.approx(1 / 4) and re.findall(r"\d+[/:]\d+", line) == ["1/2", "00:05"]


def test_a_long_run_first_says_how_long_it_will_take(capsys):
    Progress([task(0, 30), replace(task(1, 9000), conditional=True)], 1)
    assert not capsys.readouterr().err
    Progress([replace(task(n, 3600), usual=300) for n in range(4)], 2)
    assert "10 minutes" in capsys.readouterr().err


def test_every_measured_step_is_still_a_function_of_the_package():
    """Otherwise run benchmarks/paces.py."""
    for module, function in {step.split()[0].partition(".")[::2] for _, step in paces.measured()}:
        assert any(f"def {function}(" in path.read_text() for path in PACKAGE.rglob(f"{module}.py")), function
