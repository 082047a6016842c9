"""What the plant reads from a device, and what it tells it."""
