"""Tuning over 20 sizes against 2, without the start-up that both would share."""

from functools import partial

import ncrbench
from benchmarks import inputs, measuring


def main() -> None:
    measuring.heading("Data", "Tuned by", "2 values of k, s", "20 values, s", "Ratio")
    for name, metric in (("100K", "rmse"), ("1M", "rmse"), ("100K", "ndcg"), ("1M", "ndcg")):
        works = []
        for sizes in ([5, 100], list(range(5, 101, 5))):
            algorithm = {"name": "KNNWithMeans", "tune": {"grid": {"k": sizes}, "metric": metric}}
            config = {"split": {"folds": 5}, "ratings": ["original"], "algorithms": [algorithm], "metrics": [metric]}
            works.append(partial(ncrbench.run, inputs.real(name), fresh=True, **config))
        seconds = measuring.in_turns(*(partial(measuring.quickest, work, 1) for work in works))
        measuring.row(name, metric, *seconds, seconds[1] / seconds[0])
