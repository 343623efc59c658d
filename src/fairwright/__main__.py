from fairwright.cli import main

main()
