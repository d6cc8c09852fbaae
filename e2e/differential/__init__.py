"""Plays the same cases against the real kube-scheduler and ours, and compares every decision.

`generate`, `situations` and `outcome` need no server, so offline tests can use them too.
"""
