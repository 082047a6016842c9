"""Records, station state and evidence photos, on disk."""
