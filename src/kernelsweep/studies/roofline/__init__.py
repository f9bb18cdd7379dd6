"""The roofs of each device, an intensity sweep across them, and every algorithm under them."""
