"""Withdrawal. It reaches into what every other package stores, so it stands above them."""
