"""The part of `removal` that finds, by their straight edges, boxes that stand still in a fixed camera's picture."""
