"""With this folder on PYTHONPATH, every process knows `toy`, the experiment of the runner's tests."""

from pathlib import Path

from hydra.core.config_store import ConfigStore

import bnnexp.experiments

bnnexp.experiments.__path__.append(str(Path(__file__).parent / "experiments"))
ConfigStore.instance().store(
    group="experiment",
    name="toy",
    package="_global_",
    node={
        "experiment": "toy",
        "size": [1, 2, 3],
        "repeats": "${by_budget:1, 3, 5}",
        "shift": 10.0,
        "interval": [0.0, 1.0],
        "data": {"name": "plain", "label": "none", "tags": None},
    },
)
