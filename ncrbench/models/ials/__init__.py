"""iALS: matrix factorisation for implicit feedback."""
