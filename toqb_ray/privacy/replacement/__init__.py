"""Choosing a stand-in for each value, listing its spellings as swaps, and applying those to text."""
