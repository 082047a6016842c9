"""Frozen networks that turn a photo into features."""
