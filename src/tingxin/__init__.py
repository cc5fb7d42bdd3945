"""Tingxin."""
