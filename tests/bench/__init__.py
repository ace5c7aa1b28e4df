"""Measures planloop, and a baseline if one is given, against the instant stand-ins."""
