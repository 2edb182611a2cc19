"""Reading users' files: Parquet or JSON Lines, one document a row."""
