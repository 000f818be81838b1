"""The small model that runs on the CPU, for trying the product with no key and no server."""
