"""The built-in datasets: their pins, downloads and cache."""
