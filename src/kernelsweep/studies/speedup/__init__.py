"""Every selected algorithm on every selected back end."""
