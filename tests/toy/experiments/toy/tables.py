import pandas as pd
from bnnexp.experiments.toy.compute import average


def make_tables(config, results):
    rows = [
        (params.size, params.repeat, config.shift + float(arrays["mean"]), config.data.label)
        for params, arrays in results.of(average)
    ]
    return {"means": pd.DataFrame(rows, columns=["size", "repeat", "mean", "label"])}


def make_files(config, results):
    yield "extras/shift.txt", str(config.shift).encode()
