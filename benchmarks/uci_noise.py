"""The fixed noise of the benchmark's UCI problems: a random forest's out-of-bag error on training rows.

python -m benchmarks.uci_noise FOLDER, which is what data.dir takes
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from bnnexp.data.uci_files import locate
from bnnexp.errors import UserError


def noise_of(name: str, directory: str | None = None) -> float:
    """To two digits, from the rows that no split holds out."""
    folder = locate(name, directory)
    held = [np.loadtxt(folder / f"index_test_{split}.txt", int) for split in range(5)]
    rows = np.delete(np.loadtxt(folder / "data.txt"), np.concatenate(held), axis=0)
    forest = RandomForestRegressor(500, oob_score=True, random_state=0).fit(rows[:, :-1], rows[:, -1])
    return float(f"{np.sqrt(np.mean((forest.oob_prediction_ - rows[:, -1]) ** 2)):.2g}")


if __name__ == "__main__":
    try:
        for table in "concrete", "energy", "yacht":
            print(table, noise_of(table, *sys.argv[1:]))
    except UserError as error:
        sys.exit(str(error))
