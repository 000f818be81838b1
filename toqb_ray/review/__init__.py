"""The review page: a person's decisions on published and rejected rows, and on a random sample."""
