"""The technician's pages, served by the daemon."""
