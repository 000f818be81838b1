"""From input files to a plan for each partition, with nothing spent."""
