# The NCR study on the bundled ratings: 5 rating methods, 4 algorithms and 10 folds, under all three protocols.
# EASE only ranks: it shows what a good hit rate is.
datasets: [demo]
split: {kind: kfold, folds: 10}
rescale: true  # models train on ratings stretched to 1–5, as in the paper
protocols: [held-out, calibrated, paper]
ratings: [original, ncr-wr, ncr-median, ncr-mean, ncr-nrf]
algorithms: [KNNBasic, KNNWithMeans, KNNWithZScore, SVD, EASE]
metrics: [rmse, mse, mae, fcp, hit_rate]
