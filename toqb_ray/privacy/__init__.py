"""Finding personal data in dialogues, and putting stand-ins in its place. Start at `pseudonymiser.py`."""
