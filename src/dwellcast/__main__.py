"""`python -m dwellcast`."""

from dwellcast.cli.app import main

main()
