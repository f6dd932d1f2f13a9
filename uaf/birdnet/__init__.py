"""BirdNET 2.4, run from the user's own copy of its files."""
