"""An output, in a folder or on S3: its journal, tables and manifest, and the protocol that commits changes."""
