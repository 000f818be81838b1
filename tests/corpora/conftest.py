import json

import pytest

from toqb_ray.corpora.files import read_all, read_parts
from toqb_ray.corpora.layout import Layout


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or JSON under a name, and reads it as a corpus."""

    def save_and_read(content, name="corpus.json", **layout):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_all([str(tmp_path / name)], Layout(**layout)))

    return save_and_read


@pytest.fixture
def said(read):
    """Each record's id with its turns' texts, or with its reason."""

    def texts(*arguments, **layout):
        records = read(*arguments, **layout)
        return [(one.id, getattr(one, "reason", None) or [turn.text for turn in one.turns]) for one in records]

    return texts


@pytest.fixture
def notices(read, tmp_path):
    def told(content, name, **layout):
        read(content, name, **layout)
        return " ".join(part.notice for part in read_parts([str(tmp_path / name)], Layout(**layout))).strip()

    return told
