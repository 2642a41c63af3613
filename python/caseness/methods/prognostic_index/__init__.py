"""Rubenstein et al. 2007: one number for expected severity at follow-up."""
