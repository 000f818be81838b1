"""What a scoring comes to: its scores, its gate, and the files that tell of them."""
