"""Logs with a list of messages in each record, from assistants, tracers and help desks. Start at `shapes.py`."""
