"""Surprise's CoClustering."""
