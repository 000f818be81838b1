"""One parse of a text, which every later stage reads and none changes."""
