"""Significance tests, and which of them a set of results gets."""
