"""A user's own assistant, a function or a URL, which the engine asks as it would a model."""
