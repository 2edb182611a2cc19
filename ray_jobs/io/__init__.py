"""Reading and writing files: storage, and one reader for each format that users have."""
