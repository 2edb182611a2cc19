"""Starting Ray, placing workers, and showing a run's progress."""
