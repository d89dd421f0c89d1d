"""`python -m qnn2rtl` is the command line."""

import sys

from qnn2rtl.cli import main

sys.exit(main())
