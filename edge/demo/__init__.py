"""The one-command tour."""
