"""The Parquet tables, and how a run's rows are merged into them."""
