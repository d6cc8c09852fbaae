"""One simulated cluster: its API server, its controllers' turns, its scheduler and its nodes."""
