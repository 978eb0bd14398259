"""How a report is written: each format escapes users' text in its own way."""
