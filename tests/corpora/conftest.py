import json

import pytest

from toqb_ray.corpora.files import read_all
from toqb_ray.corpora.layout import Layout


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or JSON under a name, and reads it as a corpus."""

    def save_and_read(content, name="corpus.json", **layout):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return list(read_all([str(tmp_path / name)], Layout(**layout)))

    return save_and_read
