"""Requests that are answered later: by a provider's Batch API, or in files."""
