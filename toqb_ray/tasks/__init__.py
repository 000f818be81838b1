"""What to generate: domains, items and prompts."""
