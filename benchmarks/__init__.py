"""Measurements. Run each as a module from the project's root, on an otherwise idle machine."""
