"""`python -m kernelsweep.archive RUN`: the last step of the first release's rule `archive`."""

import sys

from kernelsweep.core.files import RESULTS
from kernelsweep.execution.producing import write_archive

if __name__ == "__main__":
    write_archive(RESULTS / f"{sys.argv[1]}.tar.gz")
