"""A module for each command of `perch fleet`."""
