"""Frames, photos and their geometry."""
