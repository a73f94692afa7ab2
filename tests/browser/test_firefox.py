"""The main flows in Firefox. Selenium drives it, since Playwright cannot drive the one that Debian ships."""

import shutil
import zipfile

import pytest
from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from likewise.app.api.access import Access
from tests.browser.steps import saved
from tests.client import wait_for
from tests.metadata import xmp
from tests.pictures import write_pictures
from tests.sources import video

TOKEN = "a-token-that-writes"
# The driver turns off updates and reports. The server has no name, so Firefox needs to look up none.
QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.unified": False,
}
FEW_PROCESSES = {"dom.ipc.processPrelaunch.enabled": False, "browser.newtab.preload": False}
RESULTS = ".view:not([aria-busy]) .results .picture img"
TILES = ".view:not([aria-busy]) .virtual .picture img"
_NOT_YET = (
    exceptions.ElementClickInterceptedException,
    exceptions.ElementNotInteractableException,
    exceptions.StaleElementReferenceException,
)


class Page:
    """The steps of a user. Each waits until it can be taken."""

    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        return WebDriverWait(self.driver, 60, 0.05, _NOT_YET).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.driver.find_element("css selector", selector))

    def click(self, selector, place=0):
        self._click("css selector", selector, place)

    def press(self, name):
        named = f'[@aria-label="{name}" or @title="{name}" or normalize-space()="{name}" or span="{name}"]'
        self._click("xpath", f"(//button | //a){named}", 0)

    def _click(self, by, selector, place):
        def attempt():
            shown = [one for one in self.driver.find_elements(by, selector) if one.is_displayed()]
            return len(shown) > place and not shown[place].click()

        self.until(attempt)

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def read(self, selector, field, wanted=bool):
        """Gives a field of each such element, once the list of them is as wanted."""
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one[arguments[1]])"

        def attempt():
            values = self.driver.execute_script(script, selector, field)
            return wanted(values) and values

        return self.until(attempt)

    def says(self, selector, words):
        self.read(selector, "textContent", lambda texts: any(words in text for text in texts))


@pytest.fixture
def firefox(tmp_path):
    """Saves downloads in `tmp_path`. The test fails on an error in a script."""
    binary, geckodriver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (binary and geckodriver):
        pytest.skip("put Firefox and geckodriver on PATH")
    options, faults = webdriver.FirefoxOptions(), []
    options.binary_location, options.enable_bidi = binary, True
    for argument in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(argument)
    options.preferences.update(
        QUIET | FEW_PROCESSES, **{"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    )
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.script.add_javascript_error_handler(lambda entry: faults.append(entry.text))
        driver.script.add_console_message_handler(lambda e: e.level == "error" and faults.append(e.text))
        yield Page(driver)
    assert faults == []


def test_the_main_flows(serve, demo_copy, firefox, tmp_path):
    server, page = serve(demo_copy, Access(TOKEN)), firefox
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    page.driver.get(server.url)
    page.find("[type=password]").send_keys(TOKEN, Keys.ENTER)

    folder = write_pictures(tmp_path / "new", {"a.png": 1})
    (folder / "a.xmp").write_bytes(xmp("heron"))
    page.press("Add pictures")
    page.press("Choose files")
    page.find("[type=file]").send_keys("\n".join(map(str, folder.iterdir())))
    page.says("#uploads", "Added 1 picture.1 sidecar used")
    page.press("Close this report")

    page.read(TILES, "alt", lambda names: names[:1] == ["a.png"])
    page.click(TILES, 1)
    first = page.read(RESULTS, "alt")
    verdicts = [f"Right: {first[0]}", f"Wrong: {first[1]}"]
    for verdict in verdicts:
        page.press(verdict)
    saved(server, [(1, 1)])
    page.driver.refresh()
    assert page.read(RESULTS, "alt") == first
    assert page.read(".results [aria-pressed=true]", "ariaLabel") == verdicts
    page.type("r")
    refined = page.read(RESULTS, "alt", lambda names: names and first[1] not in names)
    page.click(RESULTS, 5)
    page.read(RESULTS, "alt", lambda names: names and names != refined)
    page.driver.back()
    page.read(RESULTS, "alt", lambda names: names == refined)

    page.click(".results [aria-label^=Enlarge]")
    page.says(".details h2", refined[0])
    page.type(Keys.ARROW_RIGHT)
    page.says(".details h2", refined[1])
    page.type(Keys.ESCAPE)

    page.press("Make a collection")
    page.find("dialog[open] input").send_keys("Mine", Keys.ENTER)
    page.says("h1", "Mine")
    page.read(RESULTS, "alt")

    page.press("Library")
    page.read(TILES, "alt")
    page.click(".filter-toggle")
    page.click("#filter-tag")
    page.click("#filter-tag [value=heron]")
    page.read(TILES, "alt", lambda names: names == ["a.png"])
    page.press("Download")
    [download] = wait_for(lambda: [path for path in tmp_path.glob("*.zip") if zipfile.is_zipfile(path)], 60)
    with zipfile.ZipFile(download) as archive:
        assert "a.png" in archive.namelist()

    page.press("Sign out")
    page.find("[type=password]")
    assert page.driver.find_elements("css selector", "img") == []


def test_a_video_is_uploaded_played_and_searched_by_a_frame(serve, firefox, tmp_path):
    page, clip = firefox, tmp_path / "trip.webm"
    clip.write_bytes(video(1, 2, 3, seconds=2, container="webm", codec="libvpx"))
    page.driver.get(serve(access=Access(TOKEN)).url)
    page.find("[type=password]").send_keys(TOKEN, Keys.ENTER)
    page.press("Choose files")
    page.find("[type=file]").send_keys(str(clip))
    page.press("trip.webm")
    page.read(TILES, "alt", lambda names: len(names) == 3)
    page.click(".virtual .place", 2)
    page.read("video", "currentTime", lambda times: times and times[0] > 4.1)
    page.press("Search by this frameS")
    assert page.read(RESULTS, "alt") == ["trip.webm, 0:04"]
