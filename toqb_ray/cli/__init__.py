"""Parses arguments and prints. Each command imports its own machinery, so that `--help` is quick."""
