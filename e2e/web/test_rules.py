"""The rule editor changes the file, and so the next verdict."""

from playwright.sync_api import Page, expect

from e2e.support import World
from e2e.web.helpers import Agent, on_every_screen, press, visit

POLICY = """\
# Mine.
[shell]
allow = [
  "make test",  # quick
  "just lint",
]
"""


def save(page: Page, button: str = "Save") -> None:
    press(page.get_by_role("dialog"), button)
    expect(page.get_by_role("dialog")).to_be_hidden()


@on_every_screen
def test_adding_editing_and_deleting_a_rule_changes_the_verdict(world: World, page: Page) -> None:
    world.set_policy(POLICY)
    agent = Agent(world)
    visit(page, "Rules")
    press(page, "Add rule")
    page.get_by_role("dialog").get_by_label("Command").fill("make deploy *")
    save(page)
    assert agent.run("make deploy eu")["state"] == "allowed"

    press(page, "Edit allow shell make deploy *")
    page.get_by_role("radio", name="Deny").check()
    page.get_by_label("Reason").fill("Only from CI.")
    save(page)
    assert "Only from CI." in agent.run("make deploy us")["message"]

    press(page, "Delete deny shell make deploy *")
    save(page, "Delete")
    assert agent.run("make deploy eu")["state"] == "pending"
    assert (world.holdpoint / "policy.toml").read_text() == POLICY


def test_the_form_adapts_to_the_kind_and_checks_as_one_types(page: Page) -> None:
    visit(page, "Rules")
    press(page, "Add rule")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Command").fill("echo 'open")
    expect(dialog.get_by_label("Command")).to_have_attribute("aria-invalid", "true")
    expect(dialog).to_contain_text("quote")
    dialog.get_by_role("radio", name="Fetch").check()
    dialog.get_by_label("Host or URL").fill("*.example.com")
    expect(dialog.get_by_label("Host or URL")).to_have_attribute("aria-invalid", "false")


def test_an_edit_made_elsewhere_is_not_overwritten(world: World, page: Page) -> None:
    world.set_policy(POLICY)
    visit(page, "Rules")
    press(page, "Delete allow shell make test")
    elsewhere = POLICY.replace('  "make test",', '  "cargo fmt",\n  "make test",')
    world.set_policy(elsewhere)
    for _ in range(2):
        press(page.get_by_role("dialog"), "Delete")
        expect(page.get_by_role("dialog")).to_contain_text("changed elsewhere")
    expect(page.locator(".rules")).to_contain_text("cargo fmt")
    assert (world.holdpoint / "policy.toml").read_text() == elsewhere


def test_a_project_s_rule_goes_in_its_file_and_makes_the_preset_custom(
    world: World, page: Page
) -> None:
    visit(page, "Rules")
    page.get_by_role("radio", name="Project", exact=True).check()
    expect(page.get_by_text("~/project/.holdpoint/policy.toml")).to_be_visible()
    expect(page.get_by_text("custom")).to_be_hidden()
    page.get_by_label("Try a command").fill("ls && make test")
    expect(page.get_by_text("This would ask")).to_be_visible()

    press(page, "Add rule")
    page.get_by_role("dialog").get_by_label("Command").fill("make test")
    save(page)
    expect(page.get_by_text("custom")).to_be_visible()
    expect(page.get_by_text("This would run.")).to_be_visible()
    expect(page.locator(".trial")).to_contain_text(".holdpoint/policy.toml:2")
    assert world.run("check", "shell", "make test").returncode == 0


def test_picking_a_preset_changes_the_verdict(world: World, page: Page) -> None:
    agent = Agent(world)
    assert agent.run("ls")["state"] == "allowed"
    visit(page, "Rules")
    preset = page.get_by_role("button", name="Require approval")
    preset.click()
    expect(preset).to_have_attribute("aria-pressed", "true")
    assert agent.run("ls")["state"] == "pending"
    assert "require-approval" in world.log()[-2]["summary"]


def test_a_long_file_is_shown_in_part_and_filtered_whole(world: World, page: Page) -> None:
    world.set_policy(f"shell.allow = {[f'tool{number} run' for number in range(250)]}")
    visit(page, "Rules")
    rows = page.locator(".rules > li")
    expect(rows).to_have_count(100)
    press(page, "Show more of 150")
    expect(rows).to_have_count(200)
    page.get_by_label("Filter the rules").fill("TOOL24")
    expect(rows).to_have_count(11)
    press(page, "Delete allow shell tool249 run")
    save(page, "Delete")
    expect(rows).to_have_count(10)
    verdicts = [world.run("check", "shell", f"tool{n} run").returncode for n in (248, 249)]
    assert verdicts == [0, 3]
