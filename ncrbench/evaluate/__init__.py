"""Carry out one job: tune, fit, and keep what the model answers."""
