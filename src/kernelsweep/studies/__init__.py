"""A folder for each study, described by its `study.py`. See docs/extending.md."""
