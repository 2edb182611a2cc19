"""What an OUTPUT holds, and what is left to do. Nothing here imports Ray."""
