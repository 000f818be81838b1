"""Asking a model: requests, endpoints, prices, and the pacing that keeps to a quota and a budget."""
