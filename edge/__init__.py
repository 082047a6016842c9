"""Perch: a fixed camera as an industrial sensor."""

__version__ = "0.1.0"
