"""All that touches Ray: a session, the actors, the Jobs API and metrics."""
