//! The elements of a batch are judged one by one.

use serde_json::json;

use super::rig::*;

fn in_version(version: &str) -> Rig {
    let rig = Rig::new("preset = 'full-access'\ntool.deny = ['s/evil']\ntool.ask = ['s/asks']");
    rig.client().send(initialize(version));
    rig.server
        .answer("initialize", json!({"protocolVersion": version}));
    rig.client().next();
    rig
}

#[test]
fn only_what_is_let_through_reaches_the_server_and_the_answers_come_together() {
    let rig = in_version("2025-03-26");
    let [held, evil, plain] =
        [(1, "asks"), (2, "evil"), (3, "t")].map(|(id, tool)| call(id, tool, json!({})));
    let twice = r#"{"id":4,"method":"tools/call","params":{"name":"evil","name":"t"}}"#;
    let without_id = notification("tools/call", json!({"name": "evil"}));
    rig.client().send(format!(
        "[{held},{evil},{plain},{twice},{without_id},[{evil}]]"
    ));
    assert_eq!(rig.server.answer("tools/call", said("plain")), plain);
    rig.world.ok(&["approve", &rig.world.request()]);
    assert_eq!(rig.server.answer("tools/call", said("held")), held);

    let mut answers = rig.client().next().as_array().unwrap().clone();
    answers.sort_by_key(|answer| answer["id"].as_i64());
    let expected = [
        "needs an id",
        "one JSON object",
        "held",
        "Denied",
        "plain",
        "duplicate key",
    ];
    assert_eq!(answers.len(), expected.len());
    for (answer, words) in answers.iter().zip(expected) {
        assert!(text(answer).contains(words), "{answer}");
    }
    rig.assert_server_heard_nothing();
}

#[test]
fn notifications_get_no_answer_and_an_empty_or_huge_batch_gets_an_error() {
    let rig = in_version("2025-03-26");
    let ready = notification("notifications/initialized", json!({}));
    rig.client().send(json!([ready]));
    assert_eq!(rig.server.next(), ready);
    for size in [0, 257] {
        rig.client().send(json!(vec![&ready; size]));
        assert!(text(&rig.client().next()).contains("1 to 256"));
    }
    rig.assert_server_heard_nothing();
}

#[test]
fn later_versions_have_none() {
    let rig = in_version("2025-06-18");
    rig.client().send(json!([call(1, "t", json!({}))]));
    assert_eq!(rig.client().next()["error"]["code"], -32600);
    rig.assert_server_heard_nothing();
}
