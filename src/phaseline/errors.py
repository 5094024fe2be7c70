"""The failures that are reported to users as a message, without a traceback."""


class PhaselineError(Exception):
    """Something a user can mend. The message names the file, the place and the cause."""


class RunError(PhaselineError):
    """One chain cannot go on. It ends with this cause, and the others continue."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the runs, and their work is saved."""

    def __init__(self, number: int) -> None:
        self.number = number
