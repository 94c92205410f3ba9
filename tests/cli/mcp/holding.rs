//! Calls that wait for a human.

use serde_json::{Value, json};

use super::rig::*;

#[test]
fn a_held_call_blocks_no_other_and_its_progress_keeps_rising() {
    let rig = Rig::new("[tool]\nallow = ['s/read_graph']");
    rig.client().send(request(
        5,
        "tools/call",
        json!({"name": "t", "_meta": {"progressToken": "p"}}),
    ));
    let heartbeat = rig.client().expect("notifications/progress");
    let id = rig.world.request();
    assert!(
        heartbeat["params"]["message"]
            .as_str()
            .unwrap()
            .contains(&id)
    );
    let mut last = heartbeat["params"]["progress"].as_f64().unwrap();

    rig.client().send(call(6, "read_graph", json!({})));
    assert_eq!(rig.server.answer("tools/call", json!({}))["id"], 6);
    rig.world.ok(&["approve", &id]);
    assert_eq!(rig.server.expect("tools/call")["id"], 5);
    rig.server.send(notification(
        "notifications/progress",
        json!({"progressToken": "p", "progress": 0, "total": 2, "message": "own"}),
    ));
    loop {
        let params = &rig.client().next()["params"];
        if let Some(progress) = params["progress"].as_f64() {
            assert!(progress > std::mem::replace(&mut last, progress));
        }
        if params["message"] == "own" {
            return assert_eq!(params["total"].as_f64(), Some(last + 2.0));
        }
    }
}

#[test]
fn a_denial_reaches_the_model_with_its_message() {
    let rig = Rig::new("");
    rig.client().send(call(1, "t", json!({})));
    rig.world
        .ok(&["deny", &rig.world.request(), "-m", "Use the staging copy"]);
    assert!(text(&rig.client().next()).contains("Use the staging copy"));
    rig.assert_server_heard_nothing();
}

#[test]
fn a_hold_ends_in_an_id_and_only_the_same_call_redeems_it_once() {
    let rig = Rig::new("[mcp]\nhold_secs = 1");
    let sum = |digits: &str| {
        format!(
            r#"{{"id":1,"method":"tools/call","params":{{"name":"pay","arguments":{{"sum":{digits}}}}}}}"#
        )
    };
    let asks = |line: String| {
        rig.client().send(line);
        text(&rig.client().next())
    };
    let refusal = asks(sum("100000000000000000000001"));
    let id = rig.world.request();
    assert!(
        refusal.starts_with(&format!("Approval required: 'pay'. Request ID: {id}\n")),
        "{refusal}"
    );
    rig.world.set_policy("[mcp]\nhold_secs = 0");
    rig.world.ok(&["approve", &id]);
    assert!(asks(sum("100000000000000000000002")).starts_with("Approval required"));
    rig.client().send(sum("100000000000000000000001"));
    rig.completes();
    assert!(asks(sum("100000000000000000000001")).starts_with("Approval required"));
}

#[test]
fn a_held_call_that_is_cancelled_never_runs() {
    let rig = Rig::new("");
    rig.client().send(call(1, "t", json!({})));
    let id = rig.world.request();
    rig.client().send(notification(
        "notifications/cancelled",
        json!({"requestId": 1}),
    ));
    rig.world.requests(0);
    assert_ne!(rig.world.run(&["approve", &id]).code, 0);
    rig.assert_server_heard_nothing();
}

#[test]
fn a_held_call_whose_client_has_gone_never_runs() {
    let rig = Rig::new("");
    rig.client().send(call(1, "t", json!({})));
    rig.world.request();
    rig.client().hang_up();
    rig.world.requests(0);
    assert_eq!(rig.server.rest(), [""; 0]);
}

#[test]
fn a_call_of_several_round_trips_is_approved_once() {
    let rig = Rig::new("[mcp]\nhold_secs = 0");
    let first = modern(call(1, "t", json!({"a": 1})));
    let again = |state: &str, arguments: Value| {
        let mut retry = modern(call(1, "t", arguments));
        retry["params"]["requestState"] = state.into();
        rig.client().send(retry);
    };
    let assert_asks = || {
        let response = rig.client().next();
        assert!(text(&response).starts_with("Approval required"));
        assert_eq!(response["result"]["resultType"], "complete");
    };
    rig.client().send(&first);
    assert_asks();
    rig.world.ok(&["approve", &rig.world.request()]);
    rig.client().send(&first);
    rig.server.answer(
        "tools/call",
        json!({"resultType": "input_required", "requestState": "s1"}),
    );
    rig.client().next();

    again("forged", json!({"a": 1}));
    assert_asks();
    again("s1", json!({"a": 2}));
    assert_asks();
    again("s1", json!({"a": 1}));
    rig.completes();
    again("s1", json!({"a": 1}));
    assert_asks();
}
