"""Surprise's NMF."""
