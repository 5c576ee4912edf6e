"""Who may ask, and what can be reached."""

import http.client
import io
import os
import zipfile

import pytest
from web.served import TOKEN, text_of

from gamkit.web import guard

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")


def raw_get(site, path):
    """Sent as written: httpx would resolve the dots itself."""
    connection = http.client.HTTPConnection("127.0.0.1", site.client.base_url.port)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_without_the_token_the_front_page_only_says_where_the_address_is(site, saved):
    page = site.client.get(site.origin)
    assert page.status_code == 200
    assert "open the full address" in page.text
    assert "完整地址" in page.text
    assert TOKEN not in page.text
    assert "earlier" not in page.text


def test_everything_else_needs_the_token(site, saved):
    for token in ("", "/wrong", f"/{TOKEN}x", f"/{TOKEN[:-1]}", "/令牌"):
        for path in ("/en/", "/en/runs/earlier", "/en/runs/earlier/zip", "/en/static/app.js"):
            assert site.client.get(site.origin + token + path).status_code == 403
        assert site.client.post(f"{site.origin}{token}/en/demo").status_code == 403
    assert not site.drafts
    assert site.client.get(f"{site.origin}/{TOKEN}").url == site.address


def test_foreign_hosts_and_origins_are_refused(site):
    port = site.client.base_url.port
    for host in (
        "example.test",
        f"example.test:{port}",
        f"127.0.0.1.example.test:{port}",
        "localhost@x.test",
    ):
        assert site.client.get("", headers={"host": host}).status_code == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{port}"):
        assert site.client.post("demo", headers={"origin": origin}).status_code == 403
    assert not site.drafts
    assert site.client.get("", headers={"host": f"localhost:{port}"}).status_code == 200
    assert site.client.post("demo", headers={"origin": site.origin}).status_code == 200


def test_every_answer_has_the_policies_and_no_cookie(site, saved):
    for path in ("", "nothing", "static/app.js", "runs/earlier/files/results.xlsx", site.origin):
        headers = site.client.get(path).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["referrer-policy"] == "same-origin"
        assert headers["cache-control"] == "no-store"
        assert "set-cookie" not in headers


def test_there_are_no_api_pages(site):
    assert {site.client.get(path).status_code for path in ("docs", "redoc", "openapi.json")} == {404}


def test_nothing_outside_a_run_folder_is_served(site, saved):
    secret = site.workspace.results / "secret.txt"
    secret.write_text("private")
    site.upload("private")
    upload = next(site.workspace.folder.rglob("data.csv")).relative_to(site.workspace.folder).as_posix()
    for path in (
        "runs/earlier/files/../secret.txt",
        "runs/earlier/files/%2e%2e%2fsecret.txt",
        "runs/earlier/files/..%5csecret.txt",
        f"runs/earlier/files/{secret.as_posix()}",
        "runs/earlier/files/a%00b",
        "runs/earlier/files/charts",
        "runs/./files/secret.txt",
        "runs/../files/results/secret.txt",
        f"runs/{site.workspace.folder.name}/files/{upload}",
        "static/../guard.py",
    ):
        assert raw_get(site, f"/{TOKEN}/en/{path}")[0] == 404, path
    assert raw_get(site, f"/{TOKEN}/en/runs/earlier/files/model.json")[0] == 200


@posix_only
def test_links_are_not_followed(site, saved, finished_run):
    (saved / "leak.json").symlink_to(finished_run / "model.json")
    (saved / "outside").symlink_to(finished_run)
    (saved / "repro_inputs/data.csv").unlink()
    (saved / "repro_inputs/data.csv").symlink_to(finished_run / "repro_inputs/data.csv")
    (site.workspace.results / "linked").symlink_to(finished_run)
    for path in ("earlier/files/leak.json", "earlier/files/outside/model.json", "linked", "linked/zip"):
        assert site.client.get(f"runs/{path}").status_code == 404
    assert site.client.get("runs/earlier/again").status_code == 422
    names = zipfile.ZipFile(io.BytesIO(site.client.get("runs/earlier/zip").content)).namelist()
    assert "earlier/model.json" in names
    assert not [name for name in names if "leak" in name or "outside" in name or "data.csv" in name]


def test_pages_in_a_run_folder_are_downloaded_not_shown(site, saved):
    for name in ("report.html", "chart.svg"):
        (saved / name).write_text("<script></script>")
        headers = site.client.get(f"runs/earlier/files/{name}").headers
        assert headers["content-disposition"].startswith("attachment")


@pytest.mark.parametrize(("size", "declared"), [(2**20 + 1, True), (2**21, True), (2**21, False)])
def test_a_large_upload_is_refused(site, monkeypatch, size, declared):
    monkeypatch.setattr(guard, "UPLOAD_BYTES", 2**20)
    start = b'--b\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n'
    parts = [start, b"1" * size, b"\r\n--b--\r\n"]
    page = site.client.post(
        "upload",
        content=b"".join(parts) if declared else iter(parts),
        headers={"content-type": "multipart/form-data; boundary=b"},
    )
    assert page.status_code == 413
    assert "limit of 1 MB" in text_of(page, "data-error")
    assert not list(site.workspace.folder.iterdir())


def test_the_refusal_does_not_wait_for_the_end_of_the_upload(site, monkeypatch):
    monkeypatch.setattr(guard, "UPLOAD_BYTES", 1000)
    connection = http.client.HTTPConnection("127.0.0.1", site.client.base_url.port, timeout=60)
    headers = {"content-type": "multipart/form-data; boundary=b", "transfer-encoding": "chunked"}
    body = b'--b\r\nContent-Disposition: form-data; name="data"; filename="a.csv"\r\n\r\n' + b"1" * 100_000
    connection.request("POST", f"/{TOKEN}/en/upload", b"%x\r\n%s\r\n" % (len(body), body), headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_an_upload_stays_in_the_workspace_whatever_its_name(site, small_csv):
    for name in ("../../x.csv", "..\\..\\x.csv", "/x.csv", "CON.csv", "风" * 200 + ".CSV", "a:b*?.csv"):
        assert "150 rows, 4 columns" in site.upload(small_csv, name).text, name
    assert site.upload(small_csv, "..").status_code == 200
    assert all(draft.data.parent.parent == site.workspace.folder for draft in site.drafts.values())
    assert not site.run_folders()


@posix_only
def test_uploads_are_private(site):
    assert site.workspace.folder.stat().st_mode & 0o077 == 0
