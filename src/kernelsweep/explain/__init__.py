"""Runs one cell in the foreground and says where its time goes. See docs/explain.md."""
