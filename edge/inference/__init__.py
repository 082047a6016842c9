"""Quantized networks and the model file."""
