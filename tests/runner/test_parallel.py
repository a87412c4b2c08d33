import threading

import numpy as np
from joblib import parallel_config

import bnnexp


def test_jobs_inside_a_parallel_loop_finish_and_give_the_same_model():
    x, found = np.random.default_rng(0).normal(size=(30, 2)), []

    def fit(jobs):
        # What joblib sets in each job of an outer loop, such as a cross-validation's.
        with parallel_config(backend="threading"):
            model = bnnexp.BayesianRegressor(depth=0, noise=0.5, chains=2, gradients=1000, n_jobs=jobs)
            found.append(model.fit(x, x[:, 0]).predict(x))

    fit(1)
    (thread := threading.Thread(target=fit, args=(2,), daemon=True)).start()
    thread.join(60)
    assert len(found) == 2 and np.array_equal(*found)
