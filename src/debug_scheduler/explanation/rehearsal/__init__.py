"""Says whether a change gets through, from the simulator's runs."""
