"""The Gradio app: import `demo`, or run `python app.py` with the options of `uaf app`."""

import sys

if __name__ == "__main__":
    from uaf.cli import main

    sys.argv.insert(1, "app")
    main()
else:
    from uaf.web.server import Page
    from uaf.web.settings import Settings

    demo = Page(Settings.from_environment())
