# The lines marked `upgrade` are the changelog's steps. Without them, 0.1.0 wrote temporal-0.1.0.csv.
datasets: [{name: demo, sample: {users: 150}}]
split:
  kind: temporal
  per_user: 1
  ties: train  # upgrade
rescale: true  # upgrade
algorithms: [KNNBasic, BaselineOnly]
