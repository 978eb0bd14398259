"""How each metric is computed. `config.declarations.metrics` says what each is."""
