"""Thompson sampling for the top of a noisy function: `python examples/thompson.py`.

Each round draws a few whole functions from the posterior, and tries the point where each is highest.
"""

import numpy as np

import bnnexp

CANDIDATES = np.linspace(-2, 2, 201)[:, None]
NOISE = 0.1


def reward(x: np.ndarray) -> np.ndarray:
    return np.sin(3 * x[:, 0]) - 0.5 * (x[:, 0] - 0.5) ** 2


def main(rounds: int = 6, batch: int = 4) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (8, 1))
    y = rng.normal(reward(x), NOISE)
    for number in range(rounds):
        model = bnnexp.BayesianRegressor(
            depth=1, activation="tanh", noise=NOISE, prior="unit", random_state=number
        )
        functions = model.fit(x, y).sample_functions(CANDIDATES, batch, random_state=number)
        tried = CANDIDATES[functions.argmax(axis=1)]
        x, y = np.vstack([x, tried]), np.append(y, rng.normal(reward(tried), NOISE))
        print(f"Round {number + 1}: mean regret {(reward(CANDIDATES).max() - reward(tried)).mean():.3f}")
    print(f"Random points: mean regret {(reward(CANDIDATES).max() - reward(CANDIDATES)).mean():.3f}")


if __name__ == "__main__":
    main()
