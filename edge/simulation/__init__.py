"""Synthetic scenes. They prove plumbing, not accuracy."""
