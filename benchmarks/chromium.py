"""Clicking through the dashboard in Chromium as a person would."""

import shutil

from playwright.sync_api import expect

PATIENCE = 30_000
COMPILING = 120_000  # The first run on a fresh machine.
expect.set_options(timeout=PATIENCE)


def launch(playwright):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


class Visitor:
    def __init__(self, browser, address, height=900, context=None):
        self.context = context or browser.new_context(viewport={"width": 1280, "height": height})
        self.page, self.address, self.requests = self.context.new_page(), address, []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.main = self.page.get_by_test_id("stMain")

    def another_tab(self):
        return Visitor(None, self.address, context=self.context)

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        self.main.get_by_role("heading").first.wait_for()
        return self.settle()

    def settle(self):
        """Wait until nothing has run for a moment."""
        self.page.evaluate("window.quietSince = Date.now()")
        self.page.wait_for_function(
            """() => {
                const busy = '[data-test-script-state=running], [data-test-script-state=rerunRequested],'
                    + '[data-testid=stProgress], [data-testid=stSkeleton]';
                if (document.querySelector(busy)) window.quietSince = Date.now();
                return Date.now() - window.quietSince > 400;
            }""",
            polling=30,
            timeout=COMPILING,
        )
        return self

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        return self.settle()

    def seconds_to(self, title):
        """From a click on a page's link until that page is whole."""
        start = self.page.evaluate("Date.now()")
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.main.get_by_role("heading", name=title).first.wait_for()
        return (self.settle().page.evaluate("window.quietSince") - start) / 1000

    def press(self, label):
        self.main.get_by_role("button", name=label, exact=True).click()
        return self.settle()

    def click(self, text):
        self.main.get_by_text(text).first.click()
        return self.settle()

    def choose(self, label, *options):
        for option in options:
            box = self.main.get_by_role("combobox", name=label).first
            box.click()
            box.fill(option)
            self.page.get_by_role("option", name=option, exact=True).or_(
                self.page.get_by_role("option", name=f"{option}: ")
            ).first.click()
            self.page.keyboard.press("Tab")
            self.settle()
        return self

    def upload(self, path):
        self.main.locator("input[type=file]").set_input_files(path)
        self.page.wait_for_timeout(500)
        return self.settle()

    def sees(self, text):
        expect(self.main).to_contain_text(text)
        return self

    def text(self):
        return self.main.inner_text().replace("\u2060", "")
