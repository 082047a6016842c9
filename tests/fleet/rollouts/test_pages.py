import httpx
from playwright.sync_api import expect

from tests.rigs.browser import PHONE, browser_page, fits_its_width, log_in
from tests.rigs.fleet import TOKEN
from tests.rigs.rollouts import reaches


def test_a_manager_resumes_halts_and_rolls_back(stage):
    stage.puppets.add(stage.fleet, ["bad"], fate=("refused", "worse"))
    stage.puppets.add(stage.fleet, ["good"])
    stage.puppets.add(stage.fleet, ["away"], online=False)
    reaches(stage.fleet, stage.push(waves="2"), "halted", failed=1, done=1)

    with browser_page(stage.url) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        log_in(page, TOKEN)
        page.get_by_role("link", name="Rollouts").click()
        expect(page.get_by_text("plant-a/bad bin: <b>worse")).to_be_visible()
        expect(page.get_by_role("rowheader", name="better@")).to_be_visible()
        for button in ("Resume", "Halt"):
            page.get_by_role("button", name=button).click()
        expect(page.get_by_text("halted by")).to_be_visible()
        page.set_viewport_size(PHONE)
        assert fits_its_width(page)
        page.get_by_role("button", name="Roll back").click()
        expect(page.get_by_role("heading", name="2. rollback of better@")).to_be_visible()

    assert reaches(stage.fleet, 1, "cancelled")["items"]["away"]["state"] == "skipped"


def test_the_api_pages_acts_and_needs_a_login(stage):
    stage.puppets.add(stage.fleet, ["a", "b", "c"], online=False)
    number = stage.push()
    path = f"/api/rollouts/{number}"

    with httpx.Client(base_url=stage.url) as api:
        assert api.post(f"{path}/halt").status_code == 401
        api.headers["authorization"] = f"Bearer {TOKEN}"
        first = api.get(f"{path}/targets?limit=2").json()
        last = api.get(f"{path}/targets?limit=2&cursor={first['next']}").json()
        assert [t["device"] for t in first["items"] + last["items"]] == ["a", "b", "c"]
        assert last["next"] is None
        assert api.post(f"{path}/halt").json()["state"] == "halted"
        assert api.get("/api/rollouts").json()["items"][0]["targets"]["waiting"] == 3
        assert api.get("/api/models").json()["items"][0]["task"] == "fill"
        for wrong in (f"{path}/halt", f"{path}/rollback", f"{path}/start", "/api/rollouts/9/halt"):
            assert api.post(wrong).status_code == 400
        assert "/api/rollouts" in api.get("/api/openapi.json").json()["paths"]
