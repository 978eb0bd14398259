"""Models that learn nothing of taste: the reference rows, and Surprise's NormalPredictor."""
