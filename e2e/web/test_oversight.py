"""Grants, sessions and history."""

from playwright.sync_api import Page, Route, expect

from e2e.support import World
from e2e.web.helpers import Agent, on_every_screen, press, visit


@on_every_screen
def test_a_revoked_grant_or_unused_approval_asks_again(world: World, page: Page) -> None:
    agent = Agent(world)
    world.ok("approve", agent.run("cargo test")["request"], "--always")
    assert agent.run("cargo test")["state"] == "allowed"
    world.ok("approve", agent.run("make deploy")["request"])
    visit(page, "Grants")
    expect(page.get_by_role("listitem").filter(has_text="make deploy")).to_contain_text("not used")
    press(page, "Revoke make deploy")
    press(page, "Revoke cargo test *")
    expect(page.get_by_text("No grants")).to_be_visible()
    assert agent.run("cargo test")["state"] == agent.run("make deploy")["state"] == "pending"


def test_sessions_show_their_taint_and_can_be_paused(world: World, page: Page) -> None:
    world.set_policy('[fetch]\nallow = ["docs.example"]')
    reader, other = Agent(world, "reader"), Agent(world, "other")
    reader.submit({"kind": "fetch", "url": "https://docs.example/page"})
    visit(page, "Sessions")
    session = page.get_by_role("listitem").filter(has_text="reader")
    expect(session).to_contain_text("tainted by https://docs.example/page")
    session.get_by_role("switch").click()
    expect(session.get_by_role("switch")).to_be_checked()
    assert (reader.run("ls")["state"], other.run("ls")["state"]) == ("denied", "allowed")

    page.get_by_role("switch", name="Pause all agents").click()
    expect(page.get_by_text("All agents are paused")).to_be_visible()
    assert other.run("ls")["state"] == "denied"
    press(page, "Resume")
    expect(page.get_by_text("All agents are paused")).to_be_hidden()
    assert other.run("ls")["state"] == "allowed"


def test_history_counts_pages_and_searches(world: World, page: Page) -> None:
    world.set_policy('[shell]\ndeny = ["rm *"]')
    agent = Agent(world)
    for command in ["rm needle", "cargo test a", "cargo test b", *(f"ls {n}" for n in range(60))]:
        agent.run(command)
    visit(page, "History")
    expect(page.locator(".totals p")).to_have_text(["60 allowed", "2 asked", "1 denied"])
    expect(page.locator(".tally li")).to_contain_text(["shell cargo test *"])
    entries = page.locator(".entries > li")
    expect(entries).to_have_count(50)
    press(page, "Show older")
    expect(entries.filter(has_text="rm needle")).to_be_visible()

    page.get_by_label("Search the history").fill("NEEDLE")
    expect(entries).to_have_count(1)
    entries.locator("summary").click()
    expect(entries.get_by_text("policy.toml:2").last).to_be_visible()
    page.get_by_label("Asked").check()
    expect(page.get_by_text("No entry matches")).to_be_visible()
    agent.run("make needle")
    expect(entries).to_contain_text(["make needle"])


def test_the_page_shows_that_it_waits_for_the_server(page: Page) -> None:
    stalled: list[Route] = []
    page.route("**/grants", lambda route: stalled.append(route))
    visit(page, "Grants")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.unroute("**/grants")
    expect(page.get_by_text("No grants")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden()
