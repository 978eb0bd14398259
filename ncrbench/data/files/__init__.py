"""Users' tables, from bytes to ratings."""
