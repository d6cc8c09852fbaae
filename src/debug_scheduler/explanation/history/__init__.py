"""Answers from a history: what became of a pod, and who waited longest."""
