"""`toqb domain`."""

from argparse import Namespace

from toqb_ray.cli.terminal import results, table
from toqb_ray.tasks.domain_files import built_in_domains, load_domain


def list_domains(_: Namespace) -> None:
    rows = [(name, load_domain(name).description) for name in built_in_domains()]
    results.print(table(["domain", "description"], rows, text_columns=2))
