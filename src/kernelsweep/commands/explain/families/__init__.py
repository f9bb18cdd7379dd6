"""A module for each family of back ends that shows more than `Inspector`. Its class is `INSPECTOR`."""
