"""The commands that start or watch a run."""
