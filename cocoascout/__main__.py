"""Lets `python -m cocoascout` stand for the command."""

from cocoascout.cli.main import main

if __name__ == "__main__":
    main()
