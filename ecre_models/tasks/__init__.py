"""The `Task` interface, the registry, and one folder for each task."""
