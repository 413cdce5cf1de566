"""A DuckDB warehouse of Payne's own: the only place where Payne applies a patch."""
