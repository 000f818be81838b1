"""Is this candidate faithful, and what is its gold?

text (one parse) -> requests (what the user settled on) -> form, matching (what rules can tell) -> judge (the rest)
"""
