"""Runs the SQLMesh project on a workspace, and publishes the results."""
