# The lines marked `upgrade` are the changelog's steps. Without them, 0.1.0 wrote folds-0.1.0.csv.
datasets:
  - {name: demo, sample: {users: 60}}
  - path: counts.csv
    log: true
    scale: [0, 80]
    relevant: 26  # upgrade
split: {folds: 2}
rescale: true  # upgrade
protocols: [held-out, paper]
ratings: [original, ncr-nrf]
algorithms:
  - KNNBaseline
  - SlopeOne
  - name: PersonalizedKNN
    params: {random_state: 42}  # upgrade
  - name: SVD
    params: {random_state: 42}  # upgrade
    tune: {reg_all: [0.02, 0.2]}
  - name: NMF
    params: {random_state: 42}  # upgrade
  - name: CoClustering
    params: {random_state: 42}  # upgrade
  - name: NormalPredictor
    params: {random_state: 42}  # upgrade
metrics: [rmse, fcp, coverage, ndcg]
