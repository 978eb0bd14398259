"""PS-CF: a user-based KNN whose settings are chosen for each user."""
