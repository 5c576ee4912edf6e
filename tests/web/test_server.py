"""Starting and stopping `gamkit serve`."""

import os
import re
import signal
import socket
import subprocess
import sys
import webbrowser
from contextlib import contextmanager
from pathlib import Path
from queue import Queue
from urllib.parse import urlsplit
from urllib.request import url2pathname

import psutil
import pytest
import uvicorn
from web.served import (
    COMMAND,
    ENDLESS,
    PATIENCE,
    client_for,
    have_ended,
    submit,
    wait_until,
    wait_until_fitting,
)

from gamkit import GamkitError
from gamkit.web import serve, server


@pytest.fixture
def listeners(monkeypatch):
    """Makes `serve` return at once, and gathers the addresses that it listened on."""
    addresses = []
    monkeypatch.setattr(uvicorn.Server, "run", lambda _, sockets: addresses.append(sockets[0].getsockname()))
    return addresses


@contextmanager
def fitting_server(results):
    """The command, with an endless fit under way; and every process that it has started."""
    command = [*COMMAND, "serve", "--no-browser", "--port", "0", "--out", str(results)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(line.strip() for line in process.stdout if "http://" in line)
            with client_for(address) as client:
                wait_until_fitting(
                    client, submit(client, client.post("demo", data={"family": "tweedie"}), ENDLESS)
                )
            yield process, address, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_leaves_no_process_file_or_logged_token(tmp_path):
    with fitting_server(tmp_path) as (process, address, children):
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
        wait_until(lambda: have_ended(children))
        output = process.stdout.read()
    assert address.split("/")[3] not in output
    assert "Traceback" not in output
    assert not list(tmp_path.iterdir())


def test_a_killed_server_leaves_no_process_and_the_next_one_tidies_up(tmp_path, listeners):
    with fitting_server(tmp_path) as (process, _, children):
        (workspace,) = tmp_path.iterdir()
        serve(0, False, tmp_path, "en")
        assert workspace.exists()
        process.kill()
        process.wait()
        wait_until(lambda: have_ended(children))
    serve(0, False, tmp_path, "en")
    assert not workspace.exists()


def test_a_busy_port_is_refused_if_named_and_avoided_if_not(tmp_path, listeners, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(GamkitError, match=f"Port {port} is in use"):
            serve(port, False, tmp_path, "en")
        monkeypatch.setattr(server, "USUAL_PORT", port)
        serve(None, False, tmp_path, "en")
    ((host, chosen),) = listeners
    assert host == "127.0.0.1"
    assert chosen != port


def test_the_token_is_new_each_time_and_not_on_the_browsers_command_line(
    tmp_path, listeners, monkeypatch, capsys
):
    opened, tokens = Queue(), set()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    for _ in range(2):
        serve(0, True, tmp_path, "zh")
        address, token = re.search(
            r"(http://127\.0\.0\.1:\d+/([\w-]{32,})/zh/)", capsys.readouterr().out
        ).groups()
        given = opened.get(timeout=PATIENCE)
        assert token not in given
        assert address in Path(url2pathname(urlsplit(given).path)).read_text("utf-8")
        tokens.add(token)
    assert len(tokens) == 2


def test_an_unusable_results_folder_is_a_plain_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GamkitError, match="--out"):
        serve(0, False, tmp_path / "file", "en")


def test_a_missing_extra_is_a_plain_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_multipart", None)
    with pytest.raises(GamkitError, match=r"gamkit\[web\]"):
        serve(0, False, tmp_path, "en")
