//! Nothing is lost or released twice when the daemon is killed or the disk fills.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use crate::support::{World, eventually};

/// Makes calls one after another until `done`, each appending its own line to a file.
fn keep_calling(world: &World, caller: usize, done: &AtomicBool) -> Vec<String> {
    let mut lines = Vec::new();
    while !done.load(SeqCst) {
        let line = format!("{caller}-{}", lines.len());
        let call = world.run(&[
            "exec",
            "--session",
            "s",
            "--",
            "sh",
            "-c",
            &format!("echo {line} >> ran"),
        ]);
        assert_eq!(call.code, 0, "{call:?}");
        lines.push(line);
    }
    lines
}

/// Approves whatever is pending until `done`, and returns the ids that it ever saw.
fn keep_approving(world: &World, done: impl Fn() -> bool) -> BTreeSet<String> {
    let (mut seen, mut acknowledged) = (BTreeSet::new(), BTreeSet::new());
    while !done() {
        let pending: Vec<Value> =
            serde_json::from_str(&world.run(&["pending", "--json"]).stdout).unwrap_or_default();
        for request in pending {
            let id = request["id"].as_str().unwrap().to_owned();
            assert!(!acknowledged.contains(&id), "the answer to {id} was lost");
            if world.run(&["approve", &id]).code == 0 {
                acknowledged.insert(id.clone());
            }
            seen.insert(id);
        }
    }
    seen
}

fn survive_kills(kills: usize, seed: u64) {
    let world = &World::with_policy("[write]\nask = [\"ran\"]\n[read]\nallow = [\"~/page\"]");
    world.write(world.home.join("page"), "");
    world.ok(&["exec", "--session", "s", "--", "cat", "../page"]);

    let done = &AtomicBool::new(false);
    let (mut expected, seen) = std::thread::scope(|scope| {
        let callers: Vec<_> = (0..3)
            .map(|caller| scope.spawn(move || keep_calling(world, caller, done)))
            .collect();
        scope.spawn(move || {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..kills {
                let daemon = eventually("a daemon", || world.daemon());
                std::thread::sleep(Duration::from_micros(random.u64(..150_000)));
                kill_process(daemon, Signal::KILL).unwrap();
            }
            done.store(true, SeqCst);
        });
        let seen = keep_approving(world, || callers.iter().all(|caller| caller.is_finished()));
        (
            callers
                .into_iter()
                .flat_map(|caller| caller.join().unwrap())
                .collect::<Vec<_>>(),
            seen,
        )
    });

    let ran = std::fs::read_to_string(world.project.join("ran")).unwrap();
    let mut ran: Vec<_> = ran.lines().collect();
    ran.sort_unstable();
    expected.sort_unstable();
    assert_eq!(ran, expected, "each call runs exactly once");
    assert_eq!(seen.len(), expected.len(), "no call has to ask twice");
    let log = world.log();
    for event in ["asked", "answered", "released"] {
        assert_eq!(
            log.iter().filter(|entry| entry["event"] == event).count(),
            expected.len(),
            "{event}"
        );
    }
    assert!(world.ok(&["log", "verify"]).contains("intact"));
    assert!(world.ok(&["sessions"]).contains("tainted by"));
}

#[test]
fn over_200_kills_nothing_is_lost_or_released_twice() {
    std::thread::scope(|scope| {
        for seed in 0..2 {
            scope.spawn(move || survive_kills(101, seed));
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn with_a_full_disk_no_approval_is_released() {
    use crate::support::{BINARY, Running};
    use rustix::process::{Resource, Rlimit, prlimit};

    let world = World::with_policy("[shell]\nask = [\"touch *\"]");
    // A limit on file size fails writes as a full disk does, once its signal is ignored.
    let _daemon = Running::start(
        world
            .program("sh")
            .args(["-c", "trap '' XFSZ; exec \"$0\" serve", BINARY]),
        "",
    );
    let pid = eventually("the daemon", || world.daemon());
    let set_room = |current| {
        prlimit(
            Some(pid),
            Resource::Fsize,
            Rlimit {
                current,
                maximum: None,
            },
        )
        .unwrap()
    };
    let mut held = world.spawn(&["exec", "--", "touch", "marker"]);
    let id = world.request();

    set_room(Some(0));
    let answer = world.run(&["approve", &id]);
    assert!(
        answer.code == 2 && answer.stderr.contains("the store failed"),
        "{answer:?}"
    );
    assert!(
        world
            .run(&["exec", "--", "touch", "other"])
            .stderr
            .contains("the store failed")
    );
    assert!(held.is_running() && !world.has("marker") && !world.has("other"));

    set_room(None);
    world.ok(&["approve", &id]);
    assert_eq!(held.finish().code, 0);
    assert!(world.ok(&["log", "verify"]).contains("intact: 3 entries"));
}
