"""Erasing a dialogue from everything that an output holds."""
