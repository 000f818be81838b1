"""The names, times, numbers, dates and negations of a text, parsed once for every later stage."""
