"""More wordings of a verified query, each a row of its own with that query's gold."""
