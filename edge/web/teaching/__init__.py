"""Labelling and training in a browser, for the console and for the fleet."""
