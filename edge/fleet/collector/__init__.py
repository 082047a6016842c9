"""Stores each record once, finds what is missing, and asks for it again."""
