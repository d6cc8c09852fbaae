"""The schemas of `-o json`, and their text for a terminal."""
