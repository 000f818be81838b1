import pytest

from toqb_ray.store import lock


@pytest.fixture
def taken_for_dead(monkeypatch):
    """No heartbeats, and every other writer is evicted at once."""
    monkeypatch.setattr(lock, "BEAT_SECONDS", 3600)
    monkeypatch.setattr(lock.Heartbeat, "alive", lambda *_: False)
