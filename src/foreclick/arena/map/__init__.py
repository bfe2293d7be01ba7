"""A map of central Helsinki, with search, directions and saved places."""
