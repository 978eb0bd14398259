"""Transitions: the items that tend to follow a user's latest ones."""
