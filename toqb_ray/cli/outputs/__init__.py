"""The commands that read or edit a run's output."""
