"""Counting the lengths and words of queries."""
