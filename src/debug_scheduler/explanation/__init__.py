"""Why a pod is Pending or on its node, and what is stuck. Nothing here does I/O."""
