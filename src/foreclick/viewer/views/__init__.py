"""One function for each view. It takes a `Visit`, and returns what its template shows."""
