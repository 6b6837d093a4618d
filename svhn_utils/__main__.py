from svhn_utils.cli import main

main()
