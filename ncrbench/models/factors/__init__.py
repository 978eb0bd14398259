"""Surprise's models of biases and factors: BaselineOnly, SVD and SVD++."""
