//! Nothing reaches a server unjudged.

use serde_json::json;

use super::rig::*;

const POLICY: &str = "preset = 'full-access'\n[tool]\ndeny = ['s/evil']";

#[test]
fn a_message_that_could_be_read_in_two_ways_is_refused() {
    let rig = Rig::new(POLICY);
    let evil = call(1, "evil", json!({}));
    for (line, cause) in [
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"evil","name":"t"}}"#,
            "duplicate key \"name\"",
        ),
        (
            r#"{"id":1,"method":"tools/call","m\u0065thod":"ping","params":{"name":"evil"}}"#,
            "duplicate key \"method\"",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":[{"b":1,"b":2}]}}}"#,
            "duplicate key \"b\"",
        ),
        (
            r#"{"id":1,"method":"ping","Method":"tools/call","params":{"name":"evil"}}"#,
            "lower case",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t"},"paramſ":{"name":"evil"}}"#,
            "lower case",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t","NAME":"evil"}}"#,
            "lower case",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"repo":"a","Repo":"b"}}}"#,
            "given twice",
        ),
        (
            r#"{"id":1,"method":"Tools/Call","params":{"name":"evil"}}"#,
            "not a method",
        ),
        (
            r#"{"id":1,"method":"tools/call\u0000","params":{"name":"evil"}}"#,
            "not a method",
        ),
        (
            r#"{"id":1,"method":["tools/call"],"result":{},"params":{"name":"evil"}}"#,
            "needs a method",
        ),
        (
            r#"{"method":"tools/call","params":{"name":"t"}}"#,
            "needs an id",
        ),
        (
            r#"{"id":null,"method":"resources/read","params":{"uri":"a:b"}}"#,
            "an id must be",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":["evil",{}]}"#,
            "params.name",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":["evil"]}}"#,
            "params.name",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t","arguments":"{}"}}"#,
            "must be an object",
        ),
        (&format!("[{evil}]"), "batches"),
        (
            &format!("{}\r{evil}", request(2, "ping", json!({}))),
            "Parse error",
        ),
        (
            &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)),
            "batches",
        ),
        (
            &format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000)),
            "nested over 64",
        ),
        (
            r#"{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"$serde_json::private::RawValue":"1"}}}"#,
            "reserved",
        ),
    ] {
        rig.client().send(line);
        let error = text(&rig.client().next());
        assert!(error.contains(cause), "{line:.200}: {error}");
        rig.assert_server_heard_nothing();
    }
}

#[test]
fn a_carriage_return_inside_a_message_cannot_start_another() {
    let rig = Rig::new(POLICY);
    let evil = call(1, "evil", json!({}));
    rig.client().send(format!(
        "\u{feff}{{\"id\":2,\"method\":\"ping\",\"x\":\r{evil}\r}}\r"
    ));
    assert_eq!(
        rig.server.line(),
        format!("{{\"id\":2,\"method\":\"ping\",\"x\": {evil} }}")
    );
}

#[test]
fn text_cut_in_the_middle_of_a_character_is_refused_under_its_id() {
    let rig = Rig::new(POLICY);
    rig.client()
        .send(r#"{"id":7,"method":"tools/call","params":{"name":"t","arguments":{"a":"\ud83d"}}}"#);
    let refusal = rig.client().next();
    assert!(
        refusal["id"] == 7 && refusal["error"]["code"] == -32700,
        "{refusal}"
    );
    rig.assert_server_heard_nothing();
}

#[test]
fn an_oversized_message_is_refused_under_its_id() {
    let rig = Rig::new(POLICY);
    let params = format!(
        r#""params":{{"id":1,"name":"evil","x":"{}","y":{{"id":2}}}}"#,
        "x".repeat(17 << 20)
    );
    for line in [
        format!(r#"{{"id":7,"method":"tools/call",{params}}}"#),
        format!(r#"{{"method":"tools/call",{params},"id":7}}"#),
    ] {
        rig.client().send(line);
        let refusal = rig.client().next();
        assert!(
            refusal["id"] == 7 && text(&refusal).contains("limit of 16 MB"),
            "{refusal}"
        );
        rig.assert_server_heard_nothing();
    }
}

#[test]
fn the_deepest_call_that_is_accepted_can_be_approved_and_logged() {
    let rig = Rig::new("preset = 'full-access'\ntool.ask = ['s/asks']");
    let arguments = (0..62).fold(json!(1), |inner, _| json!({"a": inner}));
    (0..2).for_each(|_| rig.passes("t", arguments.clone()));
    rig.client().send(call(1, "asks", arguments));
    rig.world.ok(&["approve", &rig.world.request()]);
    rig.completes();
    assert_eq!(
        rig.world
            .log()
            .iter()
            .filter(|entry| entry["verdict"] == "allow")
            .count(),
        2
    );
}

#[test]
fn an_id_that_is_in_use_is_refused() {
    let rig = Rig::new(POLICY);
    rig.client().send(request(1, "tools/list", json!({})));
    rig.client().send(request(1, "ping", json!({})));
    assert!(text(&rig.client().next()).contains("still running"));
}

#[test]
fn a_policy_that_does_not_load_denies_with_its_cause() {
    let rig = Rig::new(POLICY);
    rig.passes("t", json!({}));
    rig.world.set_policy("[mcp]\nsafty = 'none'");
    let refusal = rig.refuses("t", json!({}));
    assert!(
        refusal.contains("policy.toml:2") && refusal.contains("safty"),
        "{refusal}"
    );
}
