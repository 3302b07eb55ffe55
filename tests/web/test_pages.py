import pandas as pd
import pytest
from chromium import fake_devices, launched, watched_tab


@pytest.fixture(scope="module")
def browser(speech, tmp_path_factory):
    with launched(*fake_devices(speech, tmp_path_factory.mktemp("devices"))) as browser:
        yield browser


@pytest.fixture
def tab(browser):
    with watched_tab(browser) as tab:
        tab.set_default_timeout(120_000)
        yield tab


def test_upload_download_open_and_seek(server, speech, tab):
    name = "<b>a & b.mp4"
    tab.goto(str(server.base_url))
    files = [(name, speech.read_bytes()), ("nothing.wav", b"")]
    tab.set_input_files(
        "#files", [{"name": name, "mimeType": "video/mp4", "buffer": data} for name, data in files]
    )
    tab.get_by_text("nothing.wav is empty").wait_for()
    row = tab.locator(".job", has_text=name)
    row.get_by_text("Download").click()
    with tab.expect_download() as download:
        row.get_by_text("Timeline (CSV)").click()
    assert set(pd.read_csv(download.value.path())["recording"]) == {name}
    row.get_by_text("Open").click()
    tab.wait_for_function("() => document.querySelector('video')?.readyState > 0")
    tab.locator(".main .track").first.click()
    tab.wait_for_function("() => Math.abs(document.querySelector('video').currentTime - 4.5) < 0.3")
    assert tab.locator(".box").count() == 2


def test_the_live_page_reads_camera_and_microphone_and_saves(server, tab):
    tab.goto(str(server.base_url.join("/live")))
    tab.get_by_role("button", name="Start").click()
    tab.locator(".box").nth(1).wait_for()
    for signal in ("face", "voice"):
        tab.locator("#people .chip", has_text=f"{signal}:").first.wait_for()
    tab.get_by_role("button", name="Save readings").click()
    tab.get_by_role("link", name="Open the report").click()
    tab.locator("article", has_text="voice").first.wait_for()
    assert tab.locator("article img").count() == 2
