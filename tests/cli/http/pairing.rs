//! One-time links, and the browsers that they pair.

use serde_json::json;

use super::client::{Client, Served};

/// A client that holds the code of `link`.
fn following(link: &str, client: &Client) -> Client {
    let code = link.trim().split_once("#pair=").unwrap().1;
    client.using(code.split('&').next().unwrap())
}

fn pair(link: &str, client: &Client) -> Client {
    client.using(
        following(link, client).post("/browsers", json!({})).ok()["secret"]
            .as_str()
            .unwrap(),
    )
}

#[test]
fn a_link_pairs_one_of_many_racing_browsers_and_does_nothing_else() {
    let Served { world, agent, .. } = Served::new("");
    let link = following(&world.ok(&["ui", "--print-url"]), &agent);
    link.get("/permission")
        .assert_refused(403, "an approver token");
    let racing: Vec<_> = (0..16)
        .map(|_| link.start("POST", "/browsers", "{}"))
        .collect();
    let mut paired: Vec<_> = racing
        .into_iter()
        .map(|one| one.finish())
        .filter(|one| one.status == 200)
        .collect();
    assert_eq!(paired.len(), 1);

    let paired = paired.remove(0).ok();
    let browser = agent.using(paired["secret"].as_str().unwrap());
    browser.reply(&agent.ask("make deploy"), "once").ok();
    assert_eq!(world.log().pop().unwrap()["approver"]["channel"], "web");
    world.ok(&["token", "revoke", paired["name"].as_str().unwrap()]);
    browser.get("/permission").assert_refused(401, "revoked");
}

#[test]
fn an_approver_s_browsers_answer_as_that_person_and_go_with_the_token() {
    let Served {
        world,
        agent,
        approver,
    } = Served::new("");
    let url = format!("http://{}", approver.address);
    let laptop = pair(
        &world.ok(&[
            "ui",
            "--print-url",
            "--server",
            &url,
            "--token",
            &approver.token,
        ]),
        &agent,
    );
    let phone = pair(
        laptop.post("/pairings", json!({})).ok()["url"]
            .as_str()
            .unwrap(),
        &agent,
    );
    phone.reply(&agent.ask("make deploy"), "once").ok();
    assert_eq!(world.log().pop().unwrap()["approver"]["name"], "ada");

    let colleague = Client::with_new_token(&world, &["bo", "--role", "approver"]);
    assert_eq!(colleague.get("/browsers").ok(), json!([]));
    let name = approver.get("/browsers").ok()[0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    colleague
        .delete(&format!("/browsers/{name}"))
        .assert_refused(404, "no browser");
    laptop
        .delete("/browsers/bo")
        .assert_refused(404, "no browser");

    world.ok(&["token", "revoke", "ada"]);
    for browser in [laptop, phone] {
        browser.get("/permission").assert_refused(401, "revoked");
    }
}

#[test]
fn ui_hands_its_link_to_the_browser() {
    use std::os::unix::fs::PermissionsExt;
    let Served { world, agent, .. } = Served::new("");
    let browser = world.write(
        "browser",
        "#!/bin/sh\necho \"$1\" > link.part && mv link.part link\n",
    );
    std::fs::set_permissions(&browser, std::fs::Permissions::from_mode(0o755)).unwrap();
    assert!(
        world
            .command(&["ui"])
            .env("BROWSER", browser)
            .output()
            .unwrap()
            .status
            .success()
    );
    let link = crate::support::eventually("the link", || {
        std::fs::read_to_string(world.project.join("link")).ok()
    });
    pair(&link, &agent).get("/overview").ok();
}
