"""Checkpoints, devices, the cache and progress."""
