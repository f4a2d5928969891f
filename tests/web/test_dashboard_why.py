from playwright.sync_api import expect
from support.git import git
from support.keyboard import press
from support.project import CART, Project
from support.server import running_server

from tellback import Library


def test_the_timeline_leads_from_a_commit_to_its_conversation(page, library, logs, tmp_path):
    project = Project(tmp_path / "shop", logs)
    project.commit("By hand <script>alert(1)</script>")
    session = project.session("Totals are off by a cent; count in whole cents.")
    session.write("cart.py", CART)
    session.commit("Count in cents")
    project.write("notes.txt", "Written in an editor.")
    project.commit("Notes <img src=x onerror=alert(2)>")
    library.index(logs, embed=False)
    with running_server() as url:
        page.goto(f"{url}/why")
        expect(page.locator(".timeline h2")).to_have_text(
            ["Notes <img src=x onerror=alert(2)>", "Count in cents"]
        )
        for target, shown in (("nothing", ".notice.bad"), ("cart.py:3", ".timeline .row")):
            page.get_by_label("Revision, range, path or line").fill(target)
            page.keyboard.press("Enter")
            expect(page.locator(shown)).to_be_visible()
        page.locator(".timeline .row").click()
        page.wait_for_url(f"**/sessions/{session.id}?*")


def test_the_timeline_tells_of_a_shallow_clone_and_offers_more_only_if_there_is(
    page, library, logs, tmp_path
):
    project = Project(tmp_path / "origin", logs)
    for number in range(3):
        project.write("steps.txt", f"Step {number}")
        project.commit(f"Step {number}")
    git(tmp_path, "clone", "--depth", 2, project.folder.as_uri(), "shop")
    library.add_memory("Cloned", "For a look.", project=tmp_path / "shop")
    with running_server() as url:
        page.goto(f"{url}/why?limit=1")
        expect(page.locator(".notice")).to_have_count(0)
        page.get_by_role("link", name="Show more").click()
        expect(page.locator(".notice")).to_contain_text("git fetch --unshallow")
        expect(page.get_by_role("link", name="Show more")).to_have_count(0)


def test_an_imported_project_is_explained_in_a_clone(page, library, logs, tmp_path):
    project = Project(tmp_path / "shop", logs)
    session = project.session("Totals are off by a cent; count in whole cents.")
    session.write("cart.py", CART)
    session.commit("Count in cents")
    with Library(tmp_path / "sender") as sender:
        sender.index(logs, embed=False)
        library.import_agent(sender.export("shop", tmp_path, embed=False).file, name="theirs")
    git(tmp_path, "clone", project.folder, "my clone")
    with running_server() as url:
        page.goto(f"{url}/agents/theirs")
        press(page.get_by_role("link", name="Commits"))
        expect(page.locator("main")).to_contain_text("Enter the folder of a clone")
        for folder, shown in (("nothing", ".notice.bad"), ("my clone", ".timeline .row")):
            page.get_by_label("Folder of a clone").fill(str(tmp_path / folder))
            page.keyboard.press("Enter")
            expect(page.locator(shown)).to_be_visible()
        press(page.locator(".timeline a.mono"))
        page.wait_for_url(lambda address: not address.endswith("target="))
        expect(page.locator(".timeline .row")).to_contain_text("count in whole cents")

        from_elsewhere = page.request.get(page.url, headers={"sec-fetch-site": "cross-site"}).text()
        assert "press Explain" in from_elsewhere
        assert "Count in cents" not in from_elsewhere
