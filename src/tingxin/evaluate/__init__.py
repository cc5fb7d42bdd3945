"""Folds, metrics and controls."""
