"""Test the differences between results, and give each its verdict."""
