"""Readers: the user's files, read as text and converted on purpose."""
