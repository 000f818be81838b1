"""Words, dates and field names, as both detection and replacement read them."""
