"""Back ends whose calls are recorded once, and then launched and timed by a program with no Python in it."""
