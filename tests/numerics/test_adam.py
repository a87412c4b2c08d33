import pytest
import torch

from bnnexp.numerics.adam import Adam, cosine_decay


@pytest.mark.parametrize("compiled", [True, False], ids=["kernel", "as on a GPU"])
@pytest.mark.parametrize("amsgrad", [False, True])
def test_steps_follow_the_published_update_for_a_strided_gradient(amsgrad, compiled):
    generator = torch.Generator().manual_seed(0)
    parameter = torch.randn(3, 4, generator=generator)
    expected, first, second, largest = parameter.clone(), *torch.zeros(3, 3, 4)
    adam = Adam([parameter], amsgrad, beta2=0.9)
    if not compiled:
        adam._flat = []
    for step in range(1, 30):
        gradient = torch.randn(4, 3, generator=generator).T / step
        adam.step([gradient], 0.1)
        first, second = 0.9 * first + 0.1 * gradient, 0.9 * second + 0.1 * gradient**2
        largest = torch.maximum(largest, second) if amsgrad else second
        expected -= 0.1 * first / (1 - 0.9**step) / ((largest / (1 - 0.9**step)).sqrt() + 1e-8)
    torch.testing.assert_close(parameter, expected)


def test_cosine_decay_runs_from_the_start_to_the_end():
    assert [cosine_decay(4, progress) for progress in (0, 1 / 3, 1)] == pytest.approx([4, 3, 0])


def test_a_dead_units_moment_ends_at_zero_and_is_never_denormal():
    adam = Adam([torch.zeros(2)])
    adam.step([torch.tensor([1.0, -1e-6])], 0.1)
    for _ in range(1000):
        adam.step([torch.zeros(2)], 0.1)
        moment = adam.moments[0][0]
        assert ((moment == 0) | (moment.abs() >= torch.finfo().tiny)).all()
    assert not moment.any()
