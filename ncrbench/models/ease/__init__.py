"""EASE: a linear model of each item from all the others, in closed form."""
