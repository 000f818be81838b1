"""What to generate: domains, items, prompts and one item's rounds. Start at task.py."""
