"""The time left, against schedules that are played out on a clock of the test's own."""

from dataclasses import replace

import pytest

from bnnexp.runner import machine
from bnnexp.runner.pool import Step
from bnnexp.runner.progress import Progress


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
    assert progress.status() == "2/12 steps, 00:20 so far, about 00:50 left"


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


def test_a_step_that_overruns_lengthens_the_time_and_says_so():
    tasks = [task(n, 1) for n in range(6)]
    progress, clock = after(tasks, [1])
    progress.tick([tasks[1]])
    for clock.now in (10, 30, 90):
        assert progress.seconds_left(1) > clock.now and progress.status().endswith("left, or more")


@pytest.mark.parametrize(("durations", "least"), [([0.01] * 8, 20), ([3] * 8, 20), ([50, *[0.01] * 7], 60)])
def test_steps_that_end_early_promise_nothing_of_the_rest(durations, least):
    assert after([task(n, 10) for n in range(10)], durations)[0].seconds_left(1) >= least


def test_steps_that_converge_early_shorten_the_lower_end():
    progress, _ = after([task(n, 100) for n in range(19)], [5] * 9)
    # With the average step that it starts from, 145 seconds were taken for 1,000 estimated.
    assert progress.status().endswith("about 02:25 to 16:40 left")


def test_steps_that_may_have_nothing_to_do_give_a_range_until_they_run():
    tasks = [task(0, 10), replace(task(1, 600, [0]), conditional=True), task(2, 20, [1])]
    progress, _ = after(tasks, [10])
    assert progress.status().endswith("about 00:20 to 10:20 left")
    progress.tick([tasks[1]])
    assert progress.status().endswith("about 10:20 left")


def test_a_launchers_jobs_get_no_time_left():
    assert after([task(0, 10), task(1, 10)], [5], workers=None)[0].status() == "1/2 steps, 00:05 so far"


def test_a_long_run_first_says_how_long_it_usually_takes_and_may_take(capsys):
    Progress([task(0, 30), replace(task(1, 9000), conditional=True)], 1)
    assert not capsys.readouterr().err
    Progress([replace(task(n, 3600), usual=300) for n in range(4)], 2)
    assert "about 10 minutes on 2 workers, and up to 2 hours" in capsys.readouterr().err
