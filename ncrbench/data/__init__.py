"""Ratings as arrays, and every way to get them: users' files, downloads and the bundled demo."""
