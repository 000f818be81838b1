"""Task-oriented dialogues in, verified one-shot queries out."""

__version__ = "0.1.0"
