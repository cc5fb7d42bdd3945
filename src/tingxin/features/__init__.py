"""Transcripts, embeddings and measurements of recordings."""
