"""What Perch can measure."""
