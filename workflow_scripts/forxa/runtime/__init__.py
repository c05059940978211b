"""CPU threads, GPU assignment, and the choice of device and precision."""
