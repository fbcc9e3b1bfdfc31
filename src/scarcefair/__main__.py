"""`python -m scarcefair`."""

from scarcefair.cli import main

if __name__ == "__main__":
    main()
