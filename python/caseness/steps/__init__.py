"""What the Python models call: each step reads views, calls the library, and returns a table."""
