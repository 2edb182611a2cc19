"""How a job fails when its input was not to blame."""


class RunFailed(Exception):
    """The run began, and could not finish. The message says what to do next."""
