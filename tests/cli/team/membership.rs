//! Joining and leaving, and the policy that comes with it.

use super::{Team, assert_denied, await_link, touch};
use crate::support::{Running, World, eventually};

#[test]
fn a_published_policy_reaches_a_laptop_and_a_broken_one_does_not() {
    let team = Team::new();
    let laptop = team.laptop("ada");
    let verdict = |machine: &World| machine.run(&["check", "shell", "touch allowed"]).code;
    assert_eq!(verdict(&laptop), 0);
    assert_eq!(team.publish("shell.deny = ['touch *']").code, 0);
    assert_eq!(verdict(&team.server), 4);
    eventually("the policy", || (verdict(&laptop) == 4).then_some(()));

    for (text, cause) in [
        ("\n[shel]", "team.toml:2"),
        ("[server]", "`server` belongs in one machine's"),
    ] {
        let refused = team.publish(text);
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    assert_eq!(verdict(&team.laptop("bob")), 4);
}

#[test]
fn the_team_sees_and_rules_only_what_happens_between_joining_and_leaving() {
    let team = Team::new();
    let own = "# Mine.\nshell.allow = ['touch *']\n";
    let (laptop, token) = (World::with_policy(own), team.requester("ada"));
    for round in ["first", "second"] {
        assert_eq!(touch(&laptop, "denied-in-private").finish().code, 0);
        assert_eq!(team.join(&laptop, &token).code, 0);
        assert_denied(touch(&laptop, &format!("denied-{round}")), "team policy");
        assert_eq!(laptop.ok(&["team", "leave"]), "Left the team.\n");
    }
    assert_eq!(
        team.events_up_to("judged touch denied-second"),
        ["judged touch denied-first", "judged touch denied-second"]
    );
    let policy = std::fs::read_to_string(laptop.holdpoint.join("policy.toml"));
    assert_eq!(policy.unwrap(), own);
}

#[test]
fn a_join_that_is_refused_changes_nothing() {
    let (team, laptop) = (Team::new(), World::new());
    for (token, cause) in [
        ("hp_wrong", "unknown"),
        (&team.lead, "needs a requester token"),
        ("two words", "one word"),
        ("", "on standard input"),
    ] {
        let refused = team.join(&laptop, token);
        assert!(refused.stderr.contains(cause), "{refused:?}");
    }
    let refused = laptop.run(&["team", "join", "http://team.invalid"]);
    assert!(refused.stderr.contains("needs https://"), "{refused:?}");
    assert!(!laptop.has(laptop.holdpoint.join("policy.toml")));
}

#[test]
fn a_job_needs_only_the_url_and_a_variable() {
    let team = Team::new();
    let job = World::with_policy(&format!("team.url = '{}'", team.url));
    let mut call = job.command(&["exec", "--", "touch", "allowed"]);
    call.env("HOLDPOINT_TEAM_TOKEN", team.requester("ci"));
    assert_eq!(Running::start(&mut call, "").finish().code, 0);
    job.ok(&["stop"]);
    team.events_up_to("judged touch allowed");
    let entry = team.server.log().pop().unwrap();
    assert_eq!(entry["asker"]["token"], "ci-laptop");

    assert_denied(touch(&job, "asked"), "there is no token");
}

#[test]
fn a_slip_in_the_users_file_does_not_end_the_membership() {
    let team = Team::new();
    let laptop = team.laptop("ada");
    let sound = std::fs::read_to_string(laptop.holdpoint.join("policy.toml")).unwrap();
    laptop.set_policy("[team");
    laptop.ok(&["stop"]);
    assert_denied(touch(&laptop, "allowed"), "policy.toml:1");
    laptop.set_policy(&sound);
    assert_denied(touch(&laptop, "denied"), "team policy");
    await_link(&laptop, true);
    assert_eq!(team.events_up_to("judged touch denied").len(), 2);
}
