"""A unit's photos are looked at, labelled and trained on at the fleet."""

from edge.fleet.teaching.pages import router
from edge.fleet.teaching.visits import duty

__all__ = ["duty", "router"]
