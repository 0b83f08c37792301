"""The report that `--html` writes, as headless Chromium shows it."""

import html
import json
import re
import shutil

from kit.cases import case, equal
from kit.programs import ZLUDA, run

from .dumps import HERE, launches

NAME = '<script>document.title = "ran"</script><img src=x>&amp;"'


@case
def names_stay_text_and_differences_are_mapped(folder):
    dump = shutil.copytree(HERE / "version_1/plain", folder / "dump")
    renamed = [{**launch, "name": NAME} if launch["number"] == 3 else launch for launch in launches(dump)]
    (dump / "launches.jsonl").write_text("".join(json.dumps(launch) + "\n" for launch in renamed))
    other = shutil.copytree(dump, folder / "other")
    for buffer in (other / "count/post").iterdir():
        buffer.write_bytes(bytes(byte * (place >= 100) for place, byte in enumerate(buffer.read_bytes())))
    run(ZLUDA, "diff", dump, other, "--html", folder / "report.html", status=1)

    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", f"--user-data-dir={folder}/profile"]
    page = run(*browser, "--dump-dom", (folder / "report.html").as_uri()).stdout
    assert NAME in html.unescape(page)
    equal(re.findall(r"<(?:script|img|link)\b|https?://", page), [])
    equal(page.count("<svg"), 2)
