"""Read, check and index a CSV, against `pandas.read_csv` with text ids. Both as whole processes."""

from benchmarks import inputs, measuring


def main() -> None:
    measuring.heading("Rows", "`data describe`, s", "Peak, GB", "pandas, s", "Peak, GB")
    for n in (1_000_000, 3_000_000, 10_000_000):
        path = inputs.long_tailed(n)
        ours = measuring.command("data", "describe", path, repeats=3)
        theirs = measuring.python(
            "-c", f"import pandas; pandas.read_csv('{path}', dtype={{'user': str, 'item': str}})", repeats=3
        )
        measuring.row(f"{n:,}", *ours, *theirs)
