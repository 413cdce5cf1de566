from payne.cli import main

main()
