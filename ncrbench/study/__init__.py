"""Expand a config into jobs, and run them."""
