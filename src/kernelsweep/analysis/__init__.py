"""What the studies share: results, statistics, roofs, table writers and figure style."""
