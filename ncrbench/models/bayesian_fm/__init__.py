"""A Bayesian factorisation machine, sampled by myfm."""
