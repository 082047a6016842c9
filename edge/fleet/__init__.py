"""The fleet's side: the collector, the API, the dashboard and rollouts."""
