"""`python -m tandem_ric`: the same as the `tandem` command."""

from tandem_ric.cli.main import main

main()
