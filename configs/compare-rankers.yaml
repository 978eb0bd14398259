# Which ranker makes the best top-10 lists, once each is tuned?
datasets:
  - demo  # or your own file: {path: orders.csv}. It needs no ratings
split: {kind: kfold, folds: 5}
algorithms:
  - {name: EASE, tune: true}
  - {name: RP3beta, tune: true}
  - {name: ItemKNN, tune: true}
  - {name: iALS, tune: true}
baseline: {algorithm: most-popular}
metrics: [ndcg, recall, hit_rate, novelty, gini]
