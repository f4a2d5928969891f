"""Scans a page with axe-core, which .ci/run installs."""

from support.needs import CACHE, missing

AXE = CACHE / "axe" / "node_modules" / "axe-core" / "axe.min.js"
# Preloading would fetch the stylesheets again, which a standalone page's policy forbids.
SCAN = "axe.run({resultTypes: ['violations'], preload: false})"


def serious_findings(page):
    """A line for each element, as the page is now, that has a serious or critical fault."""
    if not AXE.exists():
        missing(f"needs axe-core: npm install --prefix {CACHE / 'axe'} axe-core")
    page.evaluate(AXE.read_text(encoding="utf-8"))  # the page's policy would refuse a script tag
    return [
        f"{violation['id']}: {violation['help']}: {node['html'][:200]}"
        for violation in page.evaluate(SCAN)["violations"]
        for node in violation["nodes"]
        if node["impact"] in ("serious", "critical")
    ]
