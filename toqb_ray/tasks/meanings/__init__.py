"""Queries from meanings."""
