"""Finds the previews in a picture file, and compares each with the picture."""
