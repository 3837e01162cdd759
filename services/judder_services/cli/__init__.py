"""The `judder` command. A command only parses, calls and prints, and no other package imports from here.

Each imports what it needs when it runs, which keeps `--help` quick.
"""

from judder_services.cli.app import main

__all__ = ["main"]
