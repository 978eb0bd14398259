"""Tuning over 20 sizes against 2, without the start-up that both would share."""

from functools import partial

import ncrbench
from benchmarks import inputs, measuring


def main() -> None:
    measuring.heading("Data", "Tuned by", "2 values of k, s", "20 values, s", "Ratio")
    for name, metric in (("100K", "rmse"), ("1M", "rmse"), ("100K", "ndcg"), ("1M", "ndcg")):
        seconds = []
        for sizes in ([5, 100], list(range(5, 101, 5))):
            algorithm = {"name": "KNNWithMeans", "tune": {"grid": {"k": sizes}, "metric": metric}}
            config = {"split": {"folds": 5}, "ratings": ["original"], "algorithms": [algorithm], "metrics": [metric]}
            seconds.append(measuring.quickest(partial(ncrbench.run, inputs.real(name), fresh=True, **config), 2))
        measuring.row(name, metric, *seconds, seconds[1] / seconds[0])
