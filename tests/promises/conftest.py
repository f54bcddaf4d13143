import gzip
import shutil

import pytest
from promises.scenario import SAMPLES, fallible


def pytest_generate_tests(metafunc):
    """A test that takes `sample` runs on every version of the format that `opens` names."""
    if "sample" in metafunc.fixturenames:
        folders = sorted((SAMPLES / metafunc.function.format).iterdir())
        names = [folder.relative_to(SAMPLES).as_posix() for folder in folders]
        metafunc.parametrize("sample", names, indirect=True)


@pytest.fixture
def samples(tmp_path):
    """An unpacked copy of them all, since opening one may migrate it."""
    copy = shutil.copytree(SAMPLES, tmp_path / "samples")
    for packed in list(copy.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return copy


@pytest.fixture
def sample(request, samples):
    return samples / request.param


@pytest.fixture
def server(server, monkeypatch):
    server.respond = fallible
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    return server
