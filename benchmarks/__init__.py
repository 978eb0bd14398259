"""Side-by-side timings. `make bench` runs them all; docs/performance.md has the method."""
