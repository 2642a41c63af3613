"""Simulated data with a known truth. No real person is behind any of it."""
