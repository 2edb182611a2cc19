"""Label Studio's JSON export, as labelled rows."""
