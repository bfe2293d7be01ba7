"""PostgreSQL, through pg8000 and pg_dump."""
