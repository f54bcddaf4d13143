from thinksolve.cli import main

main()
