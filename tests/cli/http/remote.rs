//! The answering commands with `--server`.

use super::client::Served;
use crate::support::World;

#[test]
fn every_answering_command_works_from_another_machine() {
    let Served {
        world: _server,
        agent,
        approver,
    } = Served::new("");
    let laptop = World::new();
    let url = format!("http://{}", approver.address);
    let remote = |arguments: &[&str]| {
        laptop.ok(&[arguments, &["--server", &url, "--token", &approver.token]].concat())
    };
    let first_id = |json: String, list: &str| {
        let listed: serde_json::Value = serde_json::from_str(&json).unwrap();
        listed
            .pointer(&format!("{list}/0/id"))
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned()
    };

    let id = agent.ask("cargo test a");
    assert_eq!(first_id(remote(&["pending", "--json"]), ""), id);
    assert!(remote(&["show", &id]).contains("cargo test a"));
    remote(&["approve", &id, "--always"]);
    assert_eq!(agent.run("cargo test b")["state"], "allowed");
    remote(&[
        "grants",
        "revoke",
        &first_id(remote(&["grants", "--json"]), "/grants"),
    ]);
    remote(&["deny", &agent.ask("cargo test c"), "-m", "Later & ever."]);
    assert!(
        agent.run("cargo test c")["message"]
            .as_str()
            .unwrap()
            .contains("Later & ever.")
    );

    remote(&["pause"]);
    assert_eq!(agent.run("ls")["state"], "denied");
    remote(&["resume"]);
    assert_eq!(agent.run("ls")["state"], "allowed");
    remote(&[
        "sessions",
        "end",
        &first_id(remote(&["sessions", "--json"]), ""),
    ]);
    assert!(remote(&["log"]).contains("ended the session"));
    remote(&["log", "verify"]);
    assert!(!laptop.holdpoint.join("state").exists());
}

#[test]
fn failures_name_their_cause() {
    let Served {
        world,
        agent,
        approver,
    } = Served::new("");
    let url = format!("http://{}", agent.address);
    let id = agent.ask("make deploy");
    let complaint = |id: &str, url: &str, token: &str| {
        let finished = world.run(&["approve", id, "--server", url, "--token", token]);
        assert_eq!(finished.code, 2);
        finished.stderr
    };
    assert!(complaint(&id, &url, &agent.token).contains("needs an approver token"));
    assert!(complaint("a/b?c", &url, &approver.token).contains("no request with the id a/b?c"));
    assert!(complaint(&id, "http://gate.invalid", &approver.token).contains("in the clear"));
    assert!(complaint(&id, &agent.address, &approver.token).contains("https://"));
    world.ok(&["stop"]);
    assert!(complaint(&id, &url, &approver.token).contains("can't be reached"));
}
