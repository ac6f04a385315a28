"""Scores `clone` on held-out scenes: in surroundings, and against retouching tools."""
