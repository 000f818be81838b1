"""The commands for corpora and domain files."""
