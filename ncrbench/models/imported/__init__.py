"""A model that another tool trained, and that is known by its files of predictions."""
