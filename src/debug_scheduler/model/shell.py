"""Commands that are printed for someone to run."""

import shlex


def shell_words(*words: object) -> str:
    """Returns the words so that a shell takes each as it is. A name from a file may hold any character."""
    return shlex.join(map(str, words))
