"""Files as text, JSON values and rows, within stated limits."""
