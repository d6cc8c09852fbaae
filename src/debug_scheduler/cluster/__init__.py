"""The cluster in memory: node columns and pod indexes."""
