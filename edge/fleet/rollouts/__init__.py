"""Pushes models and settings to many units, in waves, and takes them back."""

from edge.fleet.rollouts.routes import router
from edge.fleet.rollouts.steering import duty

__all__ = ["duty", "router"]
