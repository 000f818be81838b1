"""Text into sentences and words, in English and Japanese."""
