"""One request: the client, its errors, what an endpoint accepts, pacing arithmetic, the embedded model."""
