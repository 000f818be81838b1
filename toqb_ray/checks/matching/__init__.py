"""A query against a request: each value is supported, contradicted or unknown."""
