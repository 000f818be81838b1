"""Handing out partitions, and committing them. No item, answer or row passes through here."""
