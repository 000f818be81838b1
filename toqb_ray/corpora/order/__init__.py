"""The order in which things were said, from turn numbers, times and the file itself."""
