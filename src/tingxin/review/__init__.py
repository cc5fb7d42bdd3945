"""A local web app in which a clinician hears the evidence and records decisions."""
