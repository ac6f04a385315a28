"""Finds breaks in the time of a clip: cuts, gaps in its timestamps, freezes, insertions and changes of speed."""
