"""The part of `removal` that finds the fills of flow-guided inpainters, and so needs no fixed camera."""
