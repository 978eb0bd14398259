"""PS-CF's whole search, against one fit and test of Surprise's KNNWithMeans with Pearson. One core."""

from benchmarks import inputs, measuring, peers


def main() -> None:
    measuring.compile_kernels()
    measuring.heading("Work", "ncrbench, s", "One stock fold, s", "Ratio", "Peak, GB")
    fold = inputs.first_fold(inputs.table("100K"))
    stock = measuring.quickest(peers.stock(*fold, "KNNWithMeans", sim_options={"name": "pearson"}, verbose=False))
    for rule in ("average", "blend"):
        ours = measuring.quickest(peers.ours(*fold, "PersonalizedKNN", choose=rule))
        measuring.row(f"100K, one fold, 900 combinations, `{rule}`", ours, stock, ours / stock, "")

    sample = inputs.table("1M", sample={"users": 5000})
    sample.to_csv("sample.csv", index=False)
    stock = measuring.quickest(
        peers.stock(*inputs.first_fold(sample), "KNNWithMeans", sim_options={"name": "pearson"}, verbose=False), 1
    )
    config = {"split": "all-but-one", "ratings": ["original"], "algorithms": ["PersonalizedKNN"], "metrics": ["rmse"]}
    cost = measuring.study("--jobs", 1, datasets=["sample.csv"], **config)
    measuring.row(
        f"5,000 users of 1M, all-but-one ({len(sample):,} searches), whole process",
        cost.seconds,
        stock,
        cost.seconds / stock,
        cost.gb,
    )
