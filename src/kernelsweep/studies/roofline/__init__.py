"""The roofs of each device, an intensity sweep across them, and every algorithm at its largest size."""
