import socket

import pytest
from support.command import simlab


def test_the_command_names_a_mistake(tmp_path):
    pytest.importorskip("marimo")
    (tmp_path / "bad.py").write_text("1 / 0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for words, message in [
            (["beta-atenuation"], "Did you mean 'beta-attenuation'"),
            ([str(tmp_path / "bad.py")], "line 1: ZeroDivisionError"),
            (["beta-attenuation", "--port", port], f"Cannot listen on 127.0.0.1, port {port}"),
            (["beta-attenuation", "--host", ""], "--host is empty"),
        ]:
            assert message in simlab(["classroom", "--headless", *words], status=1).output
