"""`python workflow STAGE` runs scripts/STAGE.py on the package that lies beside it, in any environment."""

import os
import runpy
import sys

os.environ["TQDM_DISABLE"] = "1"  # The output goes to a log.
runpy.run_module(f"scripts.{sys.argv[1]}", run_name="__main__")
