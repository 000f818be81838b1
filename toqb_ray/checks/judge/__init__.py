"""A model decides meaning, and planted faults measure that model."""
