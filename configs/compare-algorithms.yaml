# Which algorithm suits these ratings best, once each is tuned?
datasets:
  - demo  # or your own file: {path: ratings.csv, scale: [1, 5]}
split: {kind: kfold, folds: 5}
ratings: [original]
algorithms:  # the first is the baseline
  - BaselineOnly
  - name: KNNBaseline
    label: item-knn
    params: {sim_options: {name: pearson_baseline, user_based: false}}
    tune: {k: [10, 20, 40, 80, 160]}
  - name: KNNWithMeans
    label: user-knn
    tune: {k: [10, 20, 40, 80, 160]}
  - name: SVD
    params: {n_epochs: 30, lr_all: 0.01}
    tune: {reg_all: [0.02, 0.05, 0.1, 0.2]}
  - SVDpp
metrics: [rmse, mae, fcp, ndcg, popularity]
