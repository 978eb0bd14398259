"""Open a run or a table as results, test them, and check them. Nothing here reads a dataset or trains."""
