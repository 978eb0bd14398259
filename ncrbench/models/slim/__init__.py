"""SLIM: each item is regressed on the others, with sparse weights that are not negative."""
