"""The part of `removal` that sets each pixel against its own history, and so needs a fixed camera."""
