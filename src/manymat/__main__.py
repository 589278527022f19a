import sys

from manymat._cli import main

if __name__ == "__main__":  # the tuner's workers import this too
    sys.exit(main())
