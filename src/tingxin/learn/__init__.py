"""Recipes, heads, votes and saved models."""
