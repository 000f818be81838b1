"""A local folder or S3: the journal, the tables and the manifest."""
