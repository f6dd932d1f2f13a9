"""The Space's entry point. `python app.py` takes the same options as `uaf app`."""

import sys

from uaf.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "app")
    main()
