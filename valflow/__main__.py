from valflow.cli import main

main()
