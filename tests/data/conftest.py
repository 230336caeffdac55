import pytest

from hf_rnnsearch import read_corpus


@pytest.fixture
def read(tmp_path):
    def read(name, content, languages=("en", "fr"), **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(tmp_path / name, *languages, **options)

    return read
