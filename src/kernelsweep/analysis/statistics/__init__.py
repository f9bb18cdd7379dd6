"""Every way in which an interval is found. docs/method.md explains them."""
