"""The NCR grid as a plain script on Surprise and pandas, on two cores: the baseline for speed."""

import argparse
from itertools import product

import joblib
import numpy as np
import pandas as pd
import surprise

from tests.ncr_oracle import ncr_by_pandas


def evaluate(ratings: pd.DataFrame, protocol: str, method: str, fold: int) -> None:
    parts = np.array_split(np.random.RandomState(42).permutation(len(ratings)), 10)
    test, train = ratings.iloc[parts[fold]], ratings.iloc[np.concatenate(parts[:fold] + parts[fold + 1 :])]
    weights = 1.0
    if method != "original":
        fitted = ratings if protocol == "paper" else train
        train, values = train.assign(rating=ncr_by_pandas(fitted, train, method)), ncr_by_pandas(fitted, test, method)
        test, weights = (
            (test.assign(rating=values), 1.0) if protocol == "paper" else (test, values**3 / test.rating.to_numpy())
        )
    trainset = surprise.Dataset.load_from_df(train, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()
    knns = [cls(verbose=False) for cls in (surprise.KNNBasic, surprise.KNNWithMeans, surprise.KNNWithZScore)]
    for algo in [*knns, surprise.SVD(random_state=42)]:
        predictions = algo.fit(trainset).test(list(test.itertuples(index=False, name=None)))
        scores = np.array([one.est for one in predictions])
        errors = np.clip(scores ** (1 if np.isscalar(weights) else 3) / weights, 1, 5) - test.rating
        fcp = surprise.accuracy.fcp(predictions, verbose=False)
        print(protocol, method, fold, type(algo).__name__, (errors**2).mean() ** 0.5, errors.abs().mean(), fcp)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("--first", type=int, default=10, help="run only this many folds")
    parser.add_argument("--ratings", nargs="+", default=["original", "ncr-wr", "ncr-median", "ncr-mean", "ncr-nrf"])
    options = parser.parse_args()
    cells, data = product(["held-out", "paper"], options.ratings, range(options.first)), pd.read_csv(options.csv)
    joblib.Parallel(2)(joblib.delayed(evaluate)(data, *cell) for cell in cells)
