"""From results and their tests to findings, tables and figures, and from those to each format."""
