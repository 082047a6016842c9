"""Turns a bare install into a unit: its name, its keys, its console and its fleet."""
