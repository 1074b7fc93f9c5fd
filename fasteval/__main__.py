from fasteval.cli import main

main()
