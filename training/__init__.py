"""Training the built-in indicator reader."""
