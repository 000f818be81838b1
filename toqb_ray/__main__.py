import sys

from toqb_ray.cli.main import main

sys.exit(main())
