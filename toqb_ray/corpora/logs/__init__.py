"""Logs with a list of messages in each record, as assistants, tracers and help desks export them."""
