"""One function for each view. It takes a `ViewRequest`, and returns what its template shows."""
