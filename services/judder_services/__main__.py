"""`python -m judder_services` is the `judder` command."""

from judder_services.cli import main

main()
