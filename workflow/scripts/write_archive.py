"""Usage: write_archive.py LOG ARCHIVE"""

import sys
from pathlib import Path

from kernelsweep.outputs.producing import write_archive

write_archive(Path(sys.argv[2]), log=Path(sys.argv[1]))
