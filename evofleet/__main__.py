from evofleet.cli.app import main

main()
