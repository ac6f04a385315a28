"""What a file says of itself, and contradictions in that."""
