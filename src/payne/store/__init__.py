"""Where gates are kept: SQLite or PostgreSQL, behind one interface."""
