"""What the API server does with a new object. `creation` is the one way to create one."""
