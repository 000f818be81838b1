"""When a request may be sent, within rate limits, capacity and the budget. No I/O, and time is an argument."""
