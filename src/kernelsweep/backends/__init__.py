"""A folder for each family of back ends, beside what the families share.

In a family's folder, `__init__.py` has the sessions, which kernel files import, and `description.py` the list
`BACKENDS`. `native.py` launches without Python, and `listings.py` shows the generated code.
"""

from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
