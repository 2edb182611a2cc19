"""What the SimpleRE model and the span-pair model have in common in reading a document."""
