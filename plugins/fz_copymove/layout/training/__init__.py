"""Trains the layout network on composites that are rendered as it learns, and so have exact labels."""
