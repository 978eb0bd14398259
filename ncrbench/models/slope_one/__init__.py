"""Surprise's SlopeOne."""
