//! Several servers behind one endpoint.

use serde_json::json;

use super::rig::*;

const NOT_FOUND: i64 = -32601;

#[test]
fn names_are_prefixed_on_every_page_and_calls_find_their_server() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    client.send(request(1, "tools/list", json!({})));
    a.answer("tools/list", json!({"tools": [{"name": "x__y"}]}));
    b.answer(
        "tools/list",
        json!({"tools": [{"name": "one"}], "nextCursor": ""}),
    );
    let page = &client.next()["result"];
    assert_eq!(names(&page["tools"]), ["a__x__y", "b__one"]);

    client.send(request(
        1,
        "tools/list",
        json!({"cursor": page["nextCursor"]}),
    ));
    let asked = b.answer(
        "tools/list",
        json!({"tools": [{"name": "evil"}, {"name": "two", "future": 1}]}),
    );
    assert_eq!(asked["params"]["cursor"], "");
    assert_eq!(
        client.next()["result"],
        json!({"tools": [{"name": "b__two", "future": 1}]})
    );

    for (name, words) in [
        ("b__evil", "Denied"),
        ("evil", "No server"),
        ("c__evil", "No server"),
    ] {
        client.send(call(1, name, json!({})));
        assert!(text(&client.next()).starts_with(words));
    }
    client.send(call(1, "a__x__y", json!({"k": 1})));
    assert_eq!(a.next(), call(1, "x__y", json!({"k": 1})));
    client.send(notification(
        "notifications/cancelled",
        json!({"requestId": 1}),
    ));
    a.expect("notifications/cancelled");
    client.send(request(2, "prompts/get", json!({"name": "b__p"})));
    assert_eq!(b.expect("prompts/get")["params"]["name"], "p");
}

#[test]
fn two_servers_requests_with_one_id_get_their_own_answers() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    for (server, name) in [(a, "a"), (b, "b")] {
        server.send(request(0, "elicitation/create", json!({"from": name})));
    }
    for asked in [client.next(), client.next()] {
        client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": asked["params"]}));
    }
    for (server, name) in [(a, "a"), (b, "b")] {
        assert_eq!(
            server.next(),
            json!({"jsonrpc": "2.0", "id": 0, "result": {"from": name}})
        );
    }
}

#[test]
fn a_resource_is_read_from_the_server_that_lists_it_or_its_template() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    client.send(request(1, "resources/read", json!({"uri": "db://users/7"})));
    a.answer(
        "resources/list",
        json!({"resources": [{"uri": "db://posts"}]}),
    );
    a.fail("resources/templates/list", NOT_FOUND, "no");
    b.answer("resources/list", json!({"resources": []}));
    b.answer(
        "resources/templates/list",
        json!({"resourceTemplates": [{"uriTemplate": "db://users/{id}"}]}),
    );
    b.expect("resources/read");
    client.send(request(2, "resources/read", json!({"uri": "db://posts"})));
    a.expect("resources/read");
}

#[test]
fn a_task_is_followed_to_its_server_unless_two_have_its_id() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    for (server, tool, task) in [(a, "a__t", "both"), (b, "b__t", "both"), (b, "b__u", "own")] {
        client.send(request(1, "tools/call", json!({"name": tool, "task": {}})));
        server.answer("tools/call", json!({"task": {"taskId": task}}));
        client.next();
    }
    for (task, words) in [("both", "Several servers"), ("nobody's", "No server")] {
        client.send(request(2, "tasks/result", json!({"taskId": task})));
        assert!(text(&client.next()).starts_with(words));
    }
    client.send(request(2, "tasks/result", json!({"taskId": "own"})));
    b.answer("tasks/result", said("done"));
    assert_eq!(text(&client.next()), "done");
}

#[test]
fn the_handshake_settles_on_the_oldest_version_and_unites_capabilities() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        stage_a,
        ..
    } = &pair();
    client.send(initialize("2025-11-25"));
    a.answer(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}}),
    );
    b.answer(
        "initialize",
        json!({"protocolVersion": "2024-11-05", "capabilities": {"tools": {"listChanged": true}}}),
    );
    a.rest();
    a.hang_up();
    let again = stage_a.accept();
    let capabilities = json!({"tools": {"listChanged": false}, "prompts": {}});
    let asked = again.answer(
        "initialize",
        json!({"protocolVersion": "2024-11-05", "capabilities": capabilities}),
    );
    assert_eq!(asked["params"]["protocolVersion"], "2024-11-05");
    let result = &client.next()["result"];
    assert_eq!(result["protocolVersion"], "2024-11-05");
    assert_eq!(
        result["capabilities"],
        json!({"tools": {"listChanged": true}, "prompts": {}})
    );
}

#[test]
fn servers_without_a_version_in_common_are_a_clear_error() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    client.send(modern(request(1, "server/discover", json!({}))));
    a.fail("server/discover", NOT_FOUND, "Method not found");
    b.answer(
        "server/discover",
        json!({"supportedVersions": ["2026-07-28"]}),
    );
    assert_eq!(client.next()["error"]["code"], -32601);

    client.send(initialize("2025-11-25"));
    a.answer("initialize", json!({"protocolVersion": "2025-11-25"}));
    b.fail("initialize", NOT_FOUND, "Only 2026-07-28");
    let error = text(&client.next());
    assert!(
        error.contains("'a' speaks \"2025-11-25\"; 'b' answered: Only 2026-07-28"),
        "{error}"
    );
}

#[test]
fn a_subscription_is_acknowledged_once_for_all_servers() {
    let Pair {
        gateway: Gateway { client, .. },
        a,
        b,
        ..
    } = &pair();
    let meta = json!({"io.modelcontextprotocol/subscriptionId": 1});
    let acknowledgement = |kinds| {
        notification(
            "notifications/subscriptions/acknowledged",
            json!({"_meta": meta, "notifications": kinds}),
        )
    };
    let change = notification("notifications/tools/list_changed", json!({"_meta": meta}));
    client.send(modern(request(1, "subscriptions/listen", json!({}))));
    a.expect("subscriptions/listen");
    a.send(acknowledgement(json!({"toolsListChanged": true})));
    a.send(&change);
    b.expect("subscriptions/listen");
    b.send(acknowledgement(json!({"promptsListChanged": true})));
    assert_eq!(
        client.next(),
        acknowledgement(json!({"toolsListChanged": true, "promptsListChanged": true}))
    );
    assert_eq!(client.next(), change);
}
