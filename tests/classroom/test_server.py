import pytest

from simlab.classroom import server


@pytest.mark.parametrize(
    ("host", "origin", "private", "admitted"),
    [
        ("127.0.0.1:2718", "", True, True),
        ("localhost:9000", "http://localhost:9000", True, True),
        ("[::1]:2718", "", True, True),
        ("127.0.0.1:2718", "http://other.invalid", True, False),
        ("127.0.0.1:2718", "null", True, False),
        ("other.invalid:2718", "http://other.invalid:2718", True, False),
        ("lectern:2718", "http://lectern:2718", False, True),
    ],
)
def test_who_is_admitted(host, origin, private, admitted):
    headers = {b"host": host.encode(), b"origin": origin.encode()}
    assert server.OwnPageOnly(None, private).admits(headers) is admitted
