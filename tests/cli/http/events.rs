//! The stream of events.

use serde_json::{Value, json};

use super::client::{Client, Exchange, Served};

struct Stream {
    exchange: Exchange,
    last_id: String,
}

impl Stream {
    fn open(client: &Client) -> Self {
        let mut exchange = client.start("GET", "/events", "");
        assert_eq!(
            exchange.paragraph().field("content-type"),
            Some("text/event-stream")
        );
        let ready = exchange.paragraph();
        assert_eq!(ready.field("event"), Some("ready"));
        Self {
            exchange,
            last_id: ready.field("id").unwrap().to_owned(),
        }
    }

    /// The next `permission.*` event's name and data, or `None` once the stream has ended.
    fn next(&mut self) -> Option<(String, Value)> {
        loop {
            let event = self.exchange.paragraph();
            event.0.first()?;
            if let Some(name) = event
                .field("event")
                .and_then(|name| name.strip_prefix("permission."))
            {
                event.field("id").unwrap().clone_into(&mut self.last_id);
                return Some((
                    name.to_owned(),
                    serde_json::from_str(event.field("data").unwrap()).unwrap(),
                ));
            }
        }
    }
}

#[test]
fn asks_and_replies_are_streamed() {
    let Served {
        agent, approver, ..
    } = &Served::new("");
    agent.ask("make earlier");
    let mut stream = Stream::open(approver);
    let id = agent.ask("make deploy");
    assert_eq!(
        stream.next().unwrap(),
        (
            "asked".to_owned(),
            approver.get("/permission").ok()[1].clone()
        )
    );
    approver.reply(&id, "once").ok();
    let replied = json!({ "sessionID": "s1", "requestID": id, "reply": "once", "cause": "answered", "scope": "once" });
    assert_eq!(stream.next().unwrap(), ("replied".to_owned(), replied));
}

#[test]
fn a_stream_resumes_after_a_restart_with_all_that_it_missed() {
    let Served {
        world,
        agent,
        approver,
    } = Served::new("");
    let mut stream = Stream::open(&approver);
    let first = agent.ask("make a");
    stream.next().unwrap();
    world.ok(&["stop"]);
    assert_eq!(stream.next(), None);

    world.ok(&["deny", &first]);
    let second = agent.ask("make b");
    agent.delete(&format!("/calls/{second}")).ok();
    let mut resumed = Stream::open(&approver.with("last-event-id", &stream.last_id));
    let [denied, asked, withdrawn] = [(); 3].map(|()| resumed.next().unwrap().1);
    assert_eq!(
        (&denied["requestID"], &denied["reply"]),
        (&json!(first), &json!("reject"))
    );
    assert_eq!(asked["id"], second);
    assert_eq!(
        (&withdrawn["reply"], &withdrawn["cause"]),
        (&json!("reject"), &json!("cancelled"))
    );
}

#[test]
fn a_backlog_of_several_batches_arrives_whole_and_in_order() {
    let Served {
        agent, approver, ..
    } = &Served::new("");
    let ids: Vec<_> = (0..210)
        .map(|number| agent.ask(&format!("make {number}")))
        .collect();
    approver.reply(&ids[0], "reject").ok();
    let mut stream = Stream::open(&approver.with("last-event-id", "0"));
    for id in &ids {
        assert_eq!(stream.next().unwrap().1["id"], *id);
    }
    assert!(ids.iter().all(|_| stream.next().unwrap().0 == "replied"));
}

#[test]
fn a_requester_hears_only_of_its_own_and_never_of_a_file_s_content() {
    let Served { world, agent, .. } = Served::new("[write]\nask = ['*.md']");
    world.write("notes.md", "confidential\n");
    let mut stream = Stream::open(&agent);
    Client::with_new_token(&world, &["other", "--role", "requester"]).ask("make theirs");
    let write = json!([{ "kind": "write", "path": "notes.md", "change": { "content": "new\n" } }]);
    let own = agent
        .post("/calls", agent.call("", json!({ "intents": write })))
        .ok();
    let (_, asked) = stream.next().unwrap();
    assert_eq!(asked["id"], own["request"]);
    assert!(!asked.to_string().contains("confidential"), "{asked}");
}

#[test]
fn revoking_a_token_ends_its_stream() {
    let Served {
        world,
        agent,
        approver,
    } = Served::new("");
    let mut stream = Stream::open(&approver);
    world.ok(&["token", "revoke", "ada"]);
    agent.ask("make deploy");
    assert_eq!(stream.next(), None);
}
