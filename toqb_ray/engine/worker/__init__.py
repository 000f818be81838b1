"""Taking partitions to their verdicts and parts. Nothing here knows of Ray."""
