"""The home folder: config, DuckDB, migrations and typed records. All SQL lives here."""
