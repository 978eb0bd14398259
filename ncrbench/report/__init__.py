"""From a run's folder to tables, tests, findings and figures. Nothing here reads a dataset or trains."""
