"""GF-CF, BSPM and PureSVD, which score by the leading singular vectors of the training matrix."""
