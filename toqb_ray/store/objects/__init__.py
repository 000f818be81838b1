"""Object storage behind one protocol: a folder, S3 or memory, and the paths that name them."""
