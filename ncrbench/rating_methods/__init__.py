"""Rating methods: what a model is trained on in place of the rating, and the way back."""
