"""Queries from whole dialogues."""
