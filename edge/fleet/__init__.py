"""The other end: the collector, the API, the dashboard and rollouts."""
