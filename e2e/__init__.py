"""Tests against real servers. `conftest.py` describes the fixtures, and `harness` the helpers."""
