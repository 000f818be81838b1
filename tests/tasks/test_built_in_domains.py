"""Every file in configs/domains, found by itself: a new domain needs no edit here."""

from functools import cache

import pytest

from tests.support.product import CORPORA, ROOT, needs_corpora
from toqb_ray.corpora.dialogue import Dialogue
from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.public.fetch import CORPORA as FETCHABLE
from toqb_ray.settings import load_settings
from toqb_ray.tasks.authoring.domain_check import check_domain, example_faults
from toqb_ray.tasks.domain_files import built_in_domains, find_domains, load_domain
from toqb_ray.tasks.kinds import task_for

OF_DIALOGUE_CORPORA = [
    one.name for one in map(load_domain, built_in_domains()) if one.corpus and one.task == "dialogues"
]


@cache
def dialogues(corpus):
    folders = sorted(map(str, CORPORA.glob(f"{corpus}*")))
    return [record for record in read_all(folders) if isinstance(record, Dialogue)]


def sample_of(domain, size, fewest=1):
    taken = [one for one in dialogues(domain.corpus) if domain.select.takes(one.services)]
    if len(taken) < fewest:
        pytest.skip(f"the corpora at hand have only {len(taken)} of its dialogues")
    return taken[:: len(taken) // size + 1]


@pytest.mark.parametrize("name", built_in_domains())
def test_a_built_in_domain_is_sound(name):
    domain = load_domain(name)
    assert (domain.name, bool(domain.description), domain.corpus in (None, *FETCHABLE)) == (name, True, True)
    assert domain.examples, "the embedded model needs an example"
    assert list(example_faults(domain)) == []


@needs_corpora
@pytest.mark.parametrize("name", OF_DIALOGUE_CORPORA)
def test_a_built_in_domains_rules_accept_its_users_words_and_catch_a_changed_value(name):
    domain = load_domain(name)
    scores = check_domain(task_for(domain), sample_of(domain, 100, fewest=20)).scores.values()
    assert sum(one.found for one in scores) >= 0.85 * sum(one.required for one in scores)
    assert sum(one.caught for one in scores) >= 0.9 * sum(one.changed for one in scores)


@pytest.mark.parametrize("path", sorted((ROOT / "configs/runs").glob("*.yaml")), ids=lambda path: path.name)
def test_a_shipped_run_file_names_real_domains(path):
    assert all(load_domain(domain).name for domain in find_domains(load_settings(path, {}).domains))
