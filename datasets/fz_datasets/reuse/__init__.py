"""Data sets of reuse: figures that show a panel twice, and files that share content."""
