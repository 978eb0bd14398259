"""BPR: factors that are trained to score each positive above an item drawn at random."""
