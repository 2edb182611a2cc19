"""Reading users' files, as one document in each row."""
