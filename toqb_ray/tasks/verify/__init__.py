"""Checking queries that were written elsewhere, for `toqb verify`."""
