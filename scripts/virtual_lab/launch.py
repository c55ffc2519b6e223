"""`python launch.py MODULE ARGUMENT...` runs one of the lab's programs without touching the environment."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parent.parent))
    sys.exit(importlib.import_module(f"virtual_lab.{sys.argv[1]}").main(sys.argv[2:]))
