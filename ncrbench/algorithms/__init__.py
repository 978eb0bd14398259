"""How each algorithm is computed. A model is fitted when it is made; it scores pairs and makes lists."""
