"""From a decision to annotations and explanations."""
