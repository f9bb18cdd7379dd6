"""Generated code as evidence. `capture/` runs in a cell and keeps the text; the modules here read it."""
