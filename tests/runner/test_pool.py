from bnnexp.runner.unit import with_needs


def test_a_unit_that_many_paths_lead_to_is_entered_once_and_follows_its_needs():
    entered = []

    class Counted:
        def __init__(self, key, below):
            self.key, self.below = key, below

        @property
        def needs(self):
            entered.append(self.key)
            return self.below

    layer = []
    for stage in range(5):
        layer = [Counted((stage, chain), layer) for chain in range(4)]
    everything = [(stage, chain) for stage in range(5) for chain in range(4)]
    assert list(with_needs(layer)) == everything and sorted(entered) == everything
