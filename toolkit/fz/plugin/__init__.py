"""What a plugin declares, how it is found, and what it may rely on."""
