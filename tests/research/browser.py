"""Opens a report in headless Chromium, acts on it, and reads back what the page then holds."""

import html
import json
import re
import shutil
import subprocess

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"
WATCH = """<script>
var faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => faults.push("wanted " + event.blockedURI));
</script>"""
PROBE = """<script>(async () => {
const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent);
const drawn = () => new Promise((done) => setTimeout(done, 200));
const seen = {};
try { await drawn(); STEPS } catch (error) { faults.push(String(error)); }
document.body.textContent = JSON.stringify({ ...seen, faults });
})()</script>"""


def look(report, steps):
    """`steps` is JavaScript that fills the object `seen`. Any script error or network request fails the test."""
    page = report.read_text("utf-8").replace("<head>", "<head>" + WATCH, 1)
    copy = report.with_name("probed.html").resolve()
    copy.write_text(page + PROBE.replace("STEPS", steps), "utf-8")
    options = f"--user-data-dir={copy.parent / 'profile'}", "--window-size=1280,900", "--virtual-time-budget=10000"
    command = [CHROMIUM, *FLAGS, *options, "--dump-dom", copy.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200, check=True).stdout
    seen = json.loads(html.unescape(re.findall(r"<body>(.*)</body>", dom, re.DOTALL)[-1]))
    assert seen.pop("faults") == []
    return seen
