"""Voice conversion, speaker linkage and validation, for sharing a cohort."""
