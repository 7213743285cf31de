import pytest

import spindles_bananas as sb
from spindles_bananas.own.reading import InputError


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "moths.csv"

    def write_content(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture(scope="session")
def read_moths(write_file):
    columns = {"count": "Moths", "time": "Dose (µg)", "group": "Plot"}
    return lambda content, **options: sb.read_counts(write_file(content), **columns | options)


@pytest.fixture(scope="session")
def assert_refused(read_moths):
    def assert_input_error(content, message, **options):
        with pytest.raises(InputError, match=message) as error:
            read_moths(content, **options)
        assert "\n" not in str(error.value)

    return assert_input_error


def pytest_make_parametrize_id(val):
    """Truncate file contents in test IDs."""
    return ascii(val)[:30] if isinstance(val, str | bytes) else None
