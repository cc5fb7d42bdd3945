"""Transcripts, normalisation and finding words in them."""
