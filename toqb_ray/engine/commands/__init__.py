"""The commands other than `run` that use the engine: preview, compare, eval and status."""
