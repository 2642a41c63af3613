"""A workspace: its folder, its settings and the checks on them."""
