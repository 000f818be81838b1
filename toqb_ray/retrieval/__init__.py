"""Picking each item's few-shot examples from a pool."""
