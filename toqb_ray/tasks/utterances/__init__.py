"""Queries from utterances."""
