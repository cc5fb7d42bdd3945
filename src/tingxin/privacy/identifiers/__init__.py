"""Finding what could identify a person in a transcript. A miss is a leak, so recall comes first."""
