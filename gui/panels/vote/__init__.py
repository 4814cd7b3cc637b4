"""Finding cell centres."""
