# NCR's best case: which factor does what, and does any variant win on held-out ratings?
# `exponents` are those of the user, the item and the rating in the geometric mean.
datasets: [demo]
split: {kind: kfold, folds: 5}
rescale: true  # models train on ratings stretched to 1–5, as in the paper
ratings:
  - original
  - ncr-wr
  - {name: ncr-wr, label: user-only, params: {exponents: [1, 0, 1]}}
  - {name: ncr-wr, label: item-only, params: {exponents: [0, 1, 1]}}
  - {name: ncr-wr, label: rating-x4, params: {exponents: [1, 1, 4]}}
  - {name: ncr-wr, label: log-activity, params: {activity: log}}
  - {name: ncr-wr, label: rank-activity, params: {activity: rank}}
  - {name: ncr-wr, label: percentile-50, params: {percentile: 50}}
  - {name: ncr-wr, use: similarity}
  - ncr-nrf
  - {name: ncr-nrf, label: nrf-item-only, params: {exponents: [0, 1, 1]}}
algorithms: [KNNBasic, KNNWithMeans, SVD]
metrics: [rmse, fcp, hit_rate, popularity, catalogue_coverage]
