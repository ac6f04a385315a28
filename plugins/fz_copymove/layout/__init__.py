"""Finds what a camera made in a picture: its panels, its documents, and what was drawn over them."""

from fz_copymove.layout.find import Layout, find_layout
from fz_copymove.layout.panels import Panel

__all__ = ["Layout", "Panel", "find_layout"]
