"""The annotated public corpora. Each reader has `recognise` and `read`, and is listed in `registry.py`."""
