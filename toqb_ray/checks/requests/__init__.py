"""What the user settled on, with one builder for each kind of source."""
