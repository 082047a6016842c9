"""Sends what the store holds, and answers commands."""
