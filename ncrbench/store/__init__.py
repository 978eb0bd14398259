"""A run's folder: its trials, its record, and which files in it are ours to replace."""

FORMAT = 3
