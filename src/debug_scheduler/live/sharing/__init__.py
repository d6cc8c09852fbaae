"""How the running scheduler shares nodes with other schedulers."""
