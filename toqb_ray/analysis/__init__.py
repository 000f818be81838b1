"""Statistics, the report and exports: all that is read from a finished output."""
