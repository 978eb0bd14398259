"""What the command line and notebooks call. `ncrbench` itself exports the public names."""
