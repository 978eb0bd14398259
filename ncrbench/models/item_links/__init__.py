"""RP3beta and ItemKNN, which score by a sparse matrix of links between items."""
