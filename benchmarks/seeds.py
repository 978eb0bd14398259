"""How often a verdict tells apart real models on MovieLens 100K that differ in nothing but their seeds."""

from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np

import ncrbench
from benchmarks import inputs, measuring
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.stats import significance
from ncrbench.stats.verdicts import Verdicts

_COPIES = 24
_MODELS = {"CoClustering": "rmse", "NMF": "rmse", "SVD": "rmse", "iALS": "ndcg"}
_SPLITS = {
    "Five random folds": {"folds": 5},
    "A holdout": "holdout",
    "A holdout, three times": {"kind": "holdout", "repeats": 3},
    "One cut in time": "temporal",
    "Five windows": {"kind": "temporal", "folds": 5},
    "Leave-last-out": "leave-last-out",
    "New users": {"kind": "new-users", "share": 0.3},
}


def _with_other_seeds(fit, copy, fitting):
    seed = np.random.SeedSequence([fitting.default_seed, copy]).generate_state(1)[0]
    return fit(replace(fitting, default_seed=int(seed)))


def estimates(data, split, name, metric, copies=_COPIES, **settings):
    """What the tests know of each copy of a model, from one study of them all."""
    declared, labels = ALGORITHMS[name], [f"{name}-{copy}" for copy in range(copies)]
    for copy, label in enumerate(labels):
        ALGORITHMS[label] = replace(declared, fit=partial(_with_other_seeds, declared.fit, copy))
    try:
        entries = [{"name": label, "params": {"n_factors": 16} if name == "iALS" else {}} for label in labels]
        run = ncrbench.run(data, split=split, ratings=["original"], algorithms=entries, metrics=[metric], **settings)
    finally:
        for label in labels:
            del ALGORITHMS[label]
    results = run._evidence.results
    verdicts = Verdicts(results, "held-out", metric)
    return [verdicts._estimate(cell) for cell in results.cells if cell.algorithm in labels]


def told_apart(pairs):
    return float(np.mean([significance.difference(*pair).p < significance.LEVEL for pair in pairs]))


def main():
    measuring.heading("Pairs told apart", *_MODELS, "SVD's lead over NMF", "Found in")
    for title, split in _SPLITS.items():
        names = ["iALS"] if title == "New users" else _MODELS
        found = {name: estimates(inputs.real("100K"), split, name, _MODELS[name]) for name in names}
        rates = [f"{told_apart(combinations(found[name], 2)):.1%}" if name in found else "" for name in _MODELS]
        power = ["", ""]
        if "SVD" in found:
            svd, nmf = (np.mean([one.value for one in found[name]]) for name in ("SVD", "NMF"))
            power = [f"{1 - svd / nmf:.1%}", f"{told_apart(product(found['SVD'], found['NMF'])):.0%}"]
        measuring.row(title, *rates, *power)
