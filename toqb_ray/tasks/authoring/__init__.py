"""Drafting and checking a domain file, for `toqb domain`."""
