"""Text into words and terms, and the English word lists."""
