"""What the SimpleRE and the span-pair architectures have in common in reading a document."""
