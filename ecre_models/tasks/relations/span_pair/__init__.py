"""The way to read raw text: find each window's arguments, then judge all their pairs at once."""
