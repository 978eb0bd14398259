# Which film does each user rate next? Rankers that ignore the order, beside one that learns from it.
datasets: [{name: demo, rating: ignore}]
split: {kind: leave-last-out}
algorithms: [EASE, ItemKNN, Transitions]
tune: 8
metrics: [ndcg, hit_rate]
