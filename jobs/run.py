"""`toqb run` on the cluster that this is submitted to. From a checkout:

ray job submit --runtime-env jobs/runtime-env.yaml -- python -m jobs.run RUN.yaml --output s3://…
"""

import sys

from toqb_ray.cli.main import main

sys.exit(main(["run", *sys.argv[1:], "--address", "auto"]))
