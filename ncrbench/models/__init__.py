"""The algorithms. A model is fitted when it is made; it predicts pairs and scores whole catalogues."""
