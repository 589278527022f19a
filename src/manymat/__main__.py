import sys

from manymat._cli import main

sys.exit(main())
