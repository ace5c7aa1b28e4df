"""Holds today's build to what each earlier release stored and offered. `record.py` adds a release."""
