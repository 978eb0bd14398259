"""RP3beta, ItemKNN and UserKNN, which score by a sparse matrix of links between items, or between users."""
