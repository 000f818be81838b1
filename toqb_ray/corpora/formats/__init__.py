"""Formats that have a record a dialogue."""
