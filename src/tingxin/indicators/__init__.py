"""What an answer discloses, with the words that show it."""
