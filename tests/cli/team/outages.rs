//! What a laptop does without its server, and when the server is back.

use rustix::process::{Signal, kill_process};

use super::{Team, assert_denied, await_link, touch};
use crate::support::World;

#[test]
fn the_cached_policy_goes_on_and_the_log_catches_up_once() {
    let mut team = Team::new();
    let laptop = team.laptop("ada");
    assert_eq!(touch(&laptop, "allowed-before").finish().code, 0);
    team.events_up_to("judged touch allowed-before");

    team.kill();
    // Neither the policy nor the place in the log lives in the daemon's memory.
    laptop.ok(&["stop"]);
    assert_eq!(touch(&laptop, "allowed-during").finish().code, 0);
    assert_denied(touch(&laptop, "denied"), "team policy:5");
    assert_denied(touch(&laptop, "asked"), &format!("{} can't", team.url));

    team.start();
    await_link(&laptop, true);
    let call = touch(&laptop, "asked-after");
    team.as_lead(&["approve", &team.server.request()]);
    assert_eq!(call.finish().code, 0);
    let mut events = team.events_up_to("released touch asked-after");
    events.retain(|event| !event.ends_with("after"));
    assert_eq!(
        events,
        ["allowed-before", "allowed-during", "denied", "asked"]
            .map(|file| format!("judged touch {file}"))
    );
}

#[test]
fn a_hold_outlasts_restarts_of_the_server_and_of_its_own_daemon() {
    let mut team = Team::new();
    let laptop = team.laptop("ada");
    let call = touch(&laptop, "asked");
    let id = team.server.request();
    team.kill();
    await_link(&laptop, false);
    team.start();
    laptop.ok(&["stop"]);
    laptop.request();
    assert_eq!(team.server.request(), id);
    team.as_lead(&["approve", &id]);
    assert_eq!(call.finish().code, 0);
    assert_eq!(team.events_up_to("released touch asked").len(), 3);
}

#[test]
fn a_hold_is_denied_once_its_patience_is_over() {
    let mut team = Team::new();
    let laptop = World::with_policy(&format!("[team]\nurl = '{}'\npatience_secs = 0", team.url));
    assert_eq!(team.join(&laptop, &team.requester("ada")).code, 0);
    let call = touch(&laptop, "deployed");
    team.server.request();
    team.kill();
    assert_denied(call, "the team's server is unavailable");
    team.start();
    team.server.requests(0);
}

#[test]
fn nothing_runs_until_the_policy_has_been_fetched_once() {
    let mut team = Team::new();
    let settings = format!("[team]\nurl = '{}'\ntoken_file = 'token'", team.url);
    let laptop = World::with_policy(&settings);
    let as_saved_on_windows = format!("\u{feff}{}\r\n", team.requester("ada"));
    laptop.write(laptop.holdpoint.join("token"), &as_saved_on_windows);
    team.kill();
    assert_denied(touch(&laptop, "allowed"), "has not been fetched");
    team.start();
    await_link(&laptop, true);
    assert_eq!(touch(&laptop, "allowed").finish().code, 0);
}

#[test]
fn a_timeout_allows_only_what_the_server_has_seen_go_unanswered() {
    let team = Team::new();
    let laptop =
        World::with_policy("timeout_secs = 1\non_timeout = 'allow'\nshell.ask = ['touch *']");
    assert_eq!(team.join(&laptop, &team.requester("ada")).code, 0);
    assert_eq!(touch(&laptop, "unrefused").finish().code, 0);

    let server = team.server.daemon().unwrap();
    kill_process(server, Signal::STOP).unwrap();
    let unseen = touch(&laptop, "unseen").finish();
    kill_process(server, Signal::CONT).unwrap();
    assert_eq!(unseen.code, 4, "{unseen:?}");
}
