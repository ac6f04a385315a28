"""Labelled data, and what is done with it: comparing methods, forging and training."""
