"""One look for every study's figures."""
