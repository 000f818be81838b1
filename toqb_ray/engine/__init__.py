"""The driver, its workers and the limiter. The only code that imports Ray. Start at run.py."""
