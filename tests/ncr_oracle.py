"""NCR in plain pandas, on ratings that are already on the 1–5 scale."""

import numpy as np
import scipy.stats


def to_unit(series):
    spread = series.max() - series.min()
    return 1 + 4 * (series - series.min()) / spread if spread > 1e-9 else series * 0 + 3


def ncr_by_pandas(fitted, rows, name, percentile=90, activity="min-max", exponents=(1, 1, 1)):
    items, counts = fitted.groupby("item").rating, fitted.user.value_counts()
    prior = items.size().quantile(percentile / 100)
    if name == "ncr-nrf":
        table = fitted.groupby(["item", "rating"]).size().unstack(fill_value=0)
        custom = (table / table.sum() * table.columns).sum(axis=1)
    elif name == "ncr-wr":
        custom = (items.sum() + prior * fitted.rating.mean()) / (items.size() + prior)
    else:
        custom = items.agg(name.removeprefix("ncr-"))
    factors = {
        "user": to_unit({"min-max": counts, "log": np.log(counts), "rank": counts.rank()}[activity]),
        "item": to_unit(custom),
    }
    user, item = (rows[side].map(factor).fillna(fitted[side].map(factor).mean()) for side, factor in factors.items())
    return scipy.stats.gmean([user, item, rows.rating], weights=np.array(exponents)[:, None])
