"""Writes the pages of the manual that come from the code: python -m docs.reference"""
