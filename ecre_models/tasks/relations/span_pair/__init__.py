"""The default architecture, which finds each window's arguments and then judges their pairs."""
