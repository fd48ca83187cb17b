"""Headless Chromium, kept off the network."""
import os
import shutil

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

OFFLINE = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
           "--disable-background-networking", "--disable-component-update",
           "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"]


def chromium() -> WebDriver:
    options = Options()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in OFFLINE + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = shutil.which("chromedriver") or "chromedriver"
    return WebDriver(service=Service(driver), options=options)
