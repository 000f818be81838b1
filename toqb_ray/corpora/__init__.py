"""Input files in, one `Dialogue` type out. Start at `files.py`, then `detection.py`."""
