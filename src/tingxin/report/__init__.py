"""Pages and files that present a study."""
