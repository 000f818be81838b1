"""The driver, the worker actors and the limiter actor. The only code that imports Ray."""
