"""What longer lists, and lists for more users, cost. Whole processes on two cores."""

from functools import partial

from benchmarks import inputs, measuring


def _listing(dataset, length):
    return measuring.study(datasets=[dataset], metrics=[f"ndcg@{length}"]).seconds


def main():
    measuring.compile_kernels()
    measuring.heading("The default study", "nDCG@10, s", "nDCG@1000, s", "Ratio")
    for name, dataset in (("`demo`", "demo"), ("100K", str(inputs.real("100K")))):
        short, long = measuring.in_turns(*(partial(_listing, dataset, length) for length in (10, 1000)))
        measuring.row(name, short, long, long / short)
    measuring.heading("`recommend` on 1M", "One user, s", "All 6,040, s", "Ratio", "Peak for one, GB", "For all, GB")
    for algorithm in ("SVD", "KNNWithMeans", "EASE", "RP3beta", "iALS"):
        line = "recommend", inputs.real("1M"), "--algorithm", algorithm
        one = measuring.command(*line, "--user", 1, repeats=3)
        everyone = min(measuring.command(*line, "--all-users", "--out", f"{algorithm}-{n}.csv") for n in range(3))
        measuring.row(algorithm, one.seconds, everyone.seconds, everyone.seconds / one.seconds, one.gb, everyone.gb)
