"""Decoding, speech detection and windows."""
