"""EASE's loops."""
