"""URLs, downloads and archives."""
