"""Comparing one value with another, or with a text, whatever its wording."""
