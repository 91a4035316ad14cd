"""SQLModel tables and the queries on them. The SQL runs unchanged on SQLite and PostgreSQL."""
