"""Tables from shards. A study's module has `write_tables(results, folder)` and `findings(results)`."""
