"""Whatever the manual refers to exists: pages and their headings, paths, settings and test steps."""

import re

from kit.cases import case, equal
from kit.programs import TESTS

ROOT = TESTS.parent
# The other pages in tests/ are templates, whose links start from the page that is made of them.
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md"), *TESTS.glob("*/README.md")]
MANUAL = [page for page in PAGES if TESTS not in page.parents]


def found(pattern, pages):
    matches = [(page, match) for page in pages for match in re.findall(pattern, page.read_text(), re.M)]
    assert matches, f"nothing matches {pattern}"
    return matches


def named(pairs):
    return [f"{page.relative_to(ROOT)}: {what}" for page, what in pairs]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@case
def links_lead_somewhere(folder):
    def is_good(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    equal(named(pair for pair in found(r"\]\((?!https?:)([^) ]+)\)", PAGES) if not is_good(*pair)), [])


@case
def paths_exist(folder):
    tops = "|".join(path.name for path in ROOT.iterdir() if path.is_dir() and path.name != "target" and not path.name.startswith("."))
    paths = found(rf"(?<![\w/.-])((?:{tops})/[\w./*-]*[\w*])", MANUAL)
    users_own = "zluda/profiles.toml"
    equal(named((page, path) for page, path in paths if path != users_own and not any(ROOT.glob(path))), [])


@case
def the_readme_lists_every_page(folder):
    readme = (ROOT / "README.md").read_text()
    equal([str(page) for page in ROOT.glob("docs/*/*.md") if f"({page.relative_to(ROOT)})" not in readme], [])


@case
def the_map_has_every_crate(folder):
    members = re.findall(r'^    "([a-z_/]+)",$', (ROOT / "Cargo.toml").read_text(), re.M)
    rows = {row for _, row in found(r"^\| `([a-z_/]+)` \|", [ROOT / "docs/internals/architecture.md"])}
    assert members
    equal([crate for crate in members if crate not in rows and not crate.startswith("libs/")], [])


@case
def settings_exist(folder):
    known = {name for _, name in found(r"^\| `(ZLUDA_\w+)`", [ROOT / "docs/reference/settings.md"])} | {"ZLUDA_DIST"}
    equal(named((page, name) for page, name in found(r"\bZLUDA_\w*[A-Z]", PAGES) if name not in known), [])


@case
def test_steps_exist(folder):
    steps = [name for _, name in found(r'^name = "(.*)"', TESTS.glob("*/suite.toml"))]
    steps += [name for _, name in found(r'Step::Builtin\("(.*?)"', [ROOT / "xtask/src/test.rs"])]
    used = [(page, word) for page, words in found(r"cargo xtask test((?: [a-z-][a-z0-9.-]*)+)", PAGES) for word in words.split() if word[0] != "-"]
    equal(named((page, word) for page, word in used if not any(f"{step}-".startswith(f"{word}-") for step in steps)), [])
