"""Any Surprise class, its own or a user's, as a model."""
