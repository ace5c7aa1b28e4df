"""Drives conversations through a cluster that is being broken, and checks that nothing is lost or doubled."""
