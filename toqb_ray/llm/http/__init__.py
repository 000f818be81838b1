"""The OpenAI-compatible API: the client, the bodies that it sends and reads, providers' errors, and batches."""
