import socket
from urllib.parse import urljoin, urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from cocoascout.core.errors import UserError
from cocoascout.web.access import Access
from cocoascout.web.app import create_app, running
from cocoascout.web.server import serving

ELSEWHERE = {"REMOTE_ADDR": "192.0.2.7"}


@pytest.mark.parametrize("host", ["localhost:8642", "127.0.0.1:8642", "[::1]:8642"])
def test_this_computer_needs_no_token(client, host):
    assert client.get("/", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["site.example", "localhost.site.example", "127.0.0.1.site.example", "192.0.2.7"])
def test_another_name_for_this_computer_is_refused(client, host):
    assert client.get("/", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://site.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_site_cannot_post(client, library, headers):
    assert client.post("/demo", headers=headers).status_code == 403
    assert library.surveys.entries() == ([], [])


def test_another_site_may_link_to_a_page_but_not_load_from_it(client):
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).status_code == 200
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}).status_code == 403


def test_a_network_always_needs_a_token():
    assert Access.on("127.0.0.1").token is None
    assert Access.on("0.0.0.0").token not in (None, Access.on("0.0.0.0").token)
    assert Access.on("", "").token
    for token in (None, "short"):
        with pytest.raises(UserError, match="at least 16"):
            Access("0.0.0.0", token)


def test_no_route_answers_without_the_token(library):
    access = Access.on("0.0.0.0")
    app = create_app(library.home, access)
    client = app.test_client()
    for rule in app.url_map.iter_rules():
        path = rule.build(dict.fromkeys(rule.arguments, 1) | {"kind": "plan"}, append_unknown=False)[1]
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            assert client.open(path, method=method).status_code == (404 if rule.endpoint == "static" else 401), rule
    assert client.get("/?token=é").status_code == 401
    assert client.get(f"/new?token={access.token}").location == "/new"
    assert client.get("/").status_code == 200
    assert client.get("/", headers={"Host": "site.example"}).status_code in (401, 403)


@pytest.mark.parametrize("sender", [{"environ_base": ELSEWHERE}, {"headers": {"X-Forwarded-For": "192.0.2.7"}}])
def test_only_this_computer_is_shown_its_folders(client, tmp_path, sender):
    assert 'id="browse"' in client.get("/new").text
    assert 'id="browse"' not in client.get("/new", **sender).text
    for route in ("/folders", "/in-place"):
        assert client.post(route, data={"path": str(tmp_path), "name": "A"}, **sender).status_code == 403


def test_errors_are_pages_for_a_browser_and_json_for_a_script(client):
    accept = "text/html,application/xml;q=0.9,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"
    page = client.get("/surveys/none/", headers={"Accept": accept, "Accept-Language": "fr-CI"})
    assert (page.status_code, page.mimetype) == (404, "text/html")
    assert "rien à cette adresse" in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    client.set_cookie("cocoascout_language", "en")
    assert "nothing at this address" in client.get("/surveys/none/", headers={"Accept-Language": "fr"}).json["error"]


def test_it_serves_on_loopback_once_for_each_folder(library, tmp_path):
    with running(library.home, Access(), 0) as url:
        address = urlsplit(url)
        assert address.hostname == "127.0.0.1"
        with pytest.raises(UserError, match=url), running(library.home, Access(), 0):
            pass
        with pytest.raises(UserError, match="another address"), running(tmp_path / "other", Access(), address.port):
            pass
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


def scanned(png):
    code = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    return cv2.QRCodeDetectorAruco().detectAndDecode(code.repeat(8, 0).repeat(8, 1))[0]


def test_the_qr_code_lets_a_phone_in(library):
    access = Access.on("192.0.2.7")
    client = create_app(library.home, access).test_client()
    client.get(f"/?token={access.token}")
    assert "/phone/0.png" in client.get("/phone").text
    assert scanned(client.get("/phone/0.png").data) == f"http://192.0.2.7:80/?token={access.token}"


def test_a_phone_scans_its_way_in_speaks_french_and_uploads_through_a_restart(library, browser, tmp_path):
    """The code is kept as on a network, but the server listens on this computer alone."""

    def serve(port):
        access = Access(token=Access.on("0.0.0.0", home=library.home).token)
        return serving(create_app(library.home, access), access, port)

    laptop, phone, held = browser.new_page(), browser.new_page(), []
    (tmp_path / "DJI_0001.JPG").write_bytes(b"photo")
    with serve(0) as url:
        phone.goto(url.partition("?")[0])
        phone.get_by_role("button", name="Français").click()
        expect(phone.get_by_role("heading", name="Code d'accès")).to_be_visible()
        laptop.goto(url)
        phone.goto(scanned(laptop.request.get(urljoin(url, "/phone/0.png")).body()))
        phone.get_by_role("link", name="Nouveau relevé").click()
        phone.route("**/uploads/*/*/*", lambda route: held.append(route), times=1)
        phone.set_input_files("#files", tmp_path / "DJI_0001.JPG")
        phone.click("#start")
        while not held:
            phone.wait_for_timeout(50)
    held[0].continue_()
    expect(phone.locator("#sending .notice")).to_be_visible()
    with serve(urlsplit(url).port):
        phone.wait_for_url("**/surveys/*/")
        for page in (laptop, phone):
            page.close()
    (entry,), _faults = library.surveys.entries()
    assert entry.path(entry.settings.flight).read_bytes() == b"photo"
