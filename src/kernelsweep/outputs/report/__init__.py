"""`report.html`: a whole run as one page that works offline. See docs/outputs.md."""
