"""Figures from shards. A study's module has `draw(results, folder)`; its files start with its name."""
