# Which ranker makes the best top-10 lists, once each is tuned?
datasets:
  - demo  # or your own file: {path: orders.csv}. It needs no ratings
split: {kind: kfold, folds: 5}  # for a dated log, remove this line to test in time
algorithms: [EASE, RP3beta, ItemKNN, iALS, UserKNN, SLIM, BPR, PureSVD, GF-CF, BSPM]
tune: 8  # settings for each
baseline: {algorithm: most-popular}
metrics: [ndcg, recall, hit_rate, novelty, gini]
