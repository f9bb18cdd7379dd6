"""Usage: write_archive.py LOG MANIFEST ARCHIVE"""

import sys
from pathlib import Path

from kernelsweep.outputs.producing import write_archive

log, manifest, archive = map(Path, sys.argv[1:])
write_archive(manifest.parent, archive, log)
