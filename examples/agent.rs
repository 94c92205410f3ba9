//! An agent with holdpoint in its own process: its own policy, hook and approval channel.
//!
//! Run it with `cargo run --example agent`. It only judges its commands, and runs none.

use std::error::Error;
use std::path::Path;

use holdpoint::present::Review;
use holdpoint::{Answer, Approver, Call, Gate, Home, HookResult, Intent, Policies, Scope, State};

const POLICY: &str = r#"
[shell]
allow = ["cargo test *"]
deny = ["git push *"]
"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let ask_in_terminal = |review: &Review| {
        println!(
            "{} wants to run {}. Allow? [y/N]",
            review.who, review.summary
        );
        std::io::stdin()
            .lines()
            .next()
            .is_some_and(|line| line.is_ok_and(|line| line == "y"))
    };
    run(&std::env::current_dir()?, ask_in_terminal).await?;
    Ok(())
}

/// Submits four calls from `project`. `human` says whether to allow each one that asks.
pub async fn run(project: &Path, human: fn(&Review) -> bool) -> Result<Vec<State>, Box<dyn Error>> {
    let state = tempfile::tempdir()?;
    let policies = Policies::from_text(Home::from_env()?, POLICY)?;
    let gate = Gate::open(policies, state.path().join("store.sqlite"))?;

    gate.add_hook(|call: &Call| {
        if call
            .intents
            .iter()
            .any(|intent| intent.subject().contains("--release"))
        {
            return HookResult::Pending("Release builds are slow.".to_owned());
        }
        HookResult::Continue
    });
    tokio::spawn(answer_requests(gate.clone(), human));

    let mut states = Vec::new();
    for command in [
        "cargo test",
        "git push",
        "cargo publish",
        "cargo test --release",
    ] {
        let outcome = gate
            .submit(Call::new(
                "my-agent",
                "session-1",
                project,
                Intent::shell(command),
            ))
            .await;
        // A real agent runs the command if `outcome.is_allowed()`, and else tells its model why not.
        println!("{command}: {:?} {}", outcome.state, outcome.message);
        states.push(outcome.state);
    }
    Ok(states)
}

/// An approval channel: takes each request from the inbox, and passes on the human's answer.
async fn answer_requests(gate: Gate, human: fn(&Review) -> bool) -> holdpoint::Result<()> {
    let mut inbox = gate.inbox();
    loop {
        let review = Review::of(inbox.next().await?);
        let answered = gate.blocking(move |gate| {
            let answer = if human(&review) {
                Answer::approve(Scope::Once)
            } else {
                Answer::deny(None)
            };
            gate.decide(&review.request.id, answer, Approver::local("terminal"))
        });
        if let Err(too_late) = answered.await {
            eprintln!("{too_late}");
        }
    }
}
