"""A `*_backend.py` describes a family of back ends; the module beside it holds their sessions."""

from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
