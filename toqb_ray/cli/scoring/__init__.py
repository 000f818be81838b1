"""The commands that check queries and score assistants."""
