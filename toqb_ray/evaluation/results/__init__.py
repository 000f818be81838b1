"""A scoring's results: its scores, its gate, its page and its JUnit file."""
