"""Keeps a copy of what each unit was taught, and brings a spare up with it."""

from edge.fleet.backups.watching import duty

__all__ = ["duty"]
