"""Subjects, tasks and their files."""
