"""`toqb report`."""

from argparse import Namespace

from toqb_ray.analysis.report import write_report
from toqb_ray.cli.terminal import show
from toqb_ray.store.dataset import Dataset
from toqb_ray.store.reviews.overlay import up_to_date


def report(options: Namespace) -> None:
    show(write_report(up_to_date(Dataset.at(options.output))))
