"""Scoring an assistant on an output's queries, and on the dialogues that they came from. Start at scoring.py."""
