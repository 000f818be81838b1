"""The review page: a person's decisions on rejected rows, and on a sample of the accepted."""
