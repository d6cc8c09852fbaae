"""The one type for a cause, whether the API server, a controller, the scheduler or a kubelet is behind it."""

from dataclasses import dataclass, field, replace


@dataclass
class Finding:
    """The first three fields are an Explanation's `rootCause`. They name nothing in which replicas differ."""

    code: str
    text: str = ""  # Empty if nothing is stuck.
    next_step: str = ""
    details: list[str] = field(default_factory=list, compare=False)
    since: str = field(default="", compare=False)
    command: str = field(default="", compare=False)  # It carries out the next step, or its last part.
    # For one pod's status: the words that follow its name, and the node chosen for it if it is not yet bound.
    headline: str = field(default="", compare=False)
    node: str = field(default="", compare=False)

    def reworded(self, text: str, next_step: str) -> "Finding":
        """Returns a copy whose headline has the new text too."""
        return replace(self, text=text, next_step=next_step, headline=self.headline.replace(self.text, text))
