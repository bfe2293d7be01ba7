"""`python -m foreclick`, which launchers such as accelerate need."""

from foreclick.cli import main

main()
