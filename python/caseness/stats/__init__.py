"""Statistics on arrays. Nothing here knows of studies, databases or files."""
