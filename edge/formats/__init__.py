"""What Perch publishes and stores, as types."""
