"""Finding the personal data in one dialogue. Start at `search.py`."""
