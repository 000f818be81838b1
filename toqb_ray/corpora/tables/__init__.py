"""Tables with a row a turn, or a row a meaning."""
