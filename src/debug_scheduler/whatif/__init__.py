"""Questions to the simulator: simulate, plan, capacity, compare and replay."""
