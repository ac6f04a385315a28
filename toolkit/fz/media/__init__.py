"""Readers: from a file's bytes to its parts, and from a part to arrays, once for every detector."""
