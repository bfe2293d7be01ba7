"""Results for people: the same tables in a terminal and in one self-contained HTML file."""
