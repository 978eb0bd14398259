"""Users' classes: find them, tell when they have changed, and declare them like any other component."""
