"""One job, from a fold to its metrics, tuning included."""
