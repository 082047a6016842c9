"""The perch command."""
