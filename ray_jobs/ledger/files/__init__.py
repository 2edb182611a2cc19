"""The result files in an OUTPUT: their schemas, their paths, and how they are staged."""
