"""Sources of frames: one driver a file."""
