from localcal.cli.main import main

main()
