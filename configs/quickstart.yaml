# The NCR study on the bundled ratings: 5 rating methods, 4 algorithms, 10 folds, both protocols.
datasets: [demo]
split: {kind: kfold, folds: 10}
rescale: true  # models train on ratings stretched to 1–5, as in the paper
protocols: [held-out, paper]
ratings: [original, ncr-wr, ncr-median, ncr-mean, ncr-nrf]
algorithms: [KNNBasic, KNNWithMeans, KNNWithZScore, SVD]
metrics: [rmse, mse, mae, fcp, hit_rate]
