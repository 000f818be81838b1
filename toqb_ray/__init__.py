"""Task-oriented dialogues in, verified one-shot queries out."""
