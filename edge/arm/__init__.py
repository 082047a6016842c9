"""Tells an arm to move each recognised part to its place. This is not a safety function."""
