"""One module or folder for each command, apart from `train` and `extract`."""
