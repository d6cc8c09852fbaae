"""One module for each kind of workload: its pods, its controller, its status, and where a fix edits it."""
