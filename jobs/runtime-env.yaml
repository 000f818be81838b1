# Every client of the Jobs API can read this, so keys do not go here. Nodes have them in their environment.
working_dir: .
# Only the code and the configuration travel. Ray would upload a stray .env or corpus with them.
excludes: ["/*", "!/toqb_ray", "!/configs", "!/jobs", "__pycache__"]
pip: requirements.txt
