"""`report.html`: a whole run as one page that works offline. See docs/report-and-archive.md."""
