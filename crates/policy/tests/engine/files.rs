//! Reading a policy file: what loads, and what an error says.

use holdpoint_policy::PolicyFile;

use crate::fixture::{Fixture, call, user};

#[test]
fn an_error_names_file_line_and_cause() {
    for (text, expected) in [
        ("\n[shell\n", "p:2: unclosed table"),
        ("\nprest = 'none'", "p:2: unknown key `prest`"),
        ("[shell]\n\ndney = []", "p:3: unknown key `dney`"),
        (
            "[shell]\ntimeout_secs = 1",
            "p:2: `timeout_secs` doesn't belong in this table",
        ),
        (
            "[profile.a]\norder = 'last-match'",
            "p:2: `order` doesn't belong",
        ),
        ("preset = 'yolo'", "p:1: unknown value `yolo`"),
        ("[shell]\n\n[shell]", "p:3: `shell` is there twice"),
        ("[read]\nask = []\nask = []", "p:3: `ask` is there twice"),
        ("preset\u{a0}= 'none'", "the line has a no-break space"),
        ("shell.deny = 'rm *'", "p:1: invalid type: string"),
        (
            "shell.deny = [\n'a',\n'b \"c',\n]",
            "p:3: bad shell pattern",
        ),
        (
            "read.deny = ['']",
            "p:1: bad read pattern \"\": a pattern can't be empty",
        ),
        ("shell.deny = ['rm\u{a0}*']", "invisible character U+00A0"),
        ("read.deny = ['!a']", "`!` doesn't negate here"),
        ("read.deny = ['$XDG/a']", "`$XDG` is not expanded"),
        ("fetch.allow = ['example.*']", "anybody can register"),
        ("guards.off = ['sudoo']", "p:1: unknown guard `sudoo`"),
        ("\n[[rule]]\nshell = 'a'", "p:2: missing field `effect`"),
        (
            "\n[[rule]]\neffect = 'deny'",
            "p:2: a [[rule]] names exactly one",
        ),
        (
            "[[rule]]\neffect = 'ask'\nread = 'a'\nwrite = 'a'",
            "names exactly one",
        ),
        (
            "[[rule]]\neffect = 'ask'\nshell = 'a'\nargs.b = 'c'",
            "only a `tool` rule takes",
        ),
        (
            "[[rule]]\neffect = 'ask'\nshell = '('\nsyntax = 'regex'",
            "p:3: bad shell pattern \"(\": unclosed group",
        ),
        (
            "[[rule]]\neffect = 'allow'\ntool = 'a'\nquorum = 2",
            "only an ask takes",
        ),
        (
            "timeout_secs = 1\n[approval]\ntimeout_secs = 2",
            "p:2: a key of [approval] is also set",
        ),
        (
            "\n<<<<<<< HEAD\na = 1\n=======\n>>>>>>> b",
            "p:2: a merge conflict",
        ),
    ] {
        let error = PolicyFile::parse("p", text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text:?}: {error}");
    }
}

#[test]
fn a_verdict_cites_the_rules_line_and_reason() {
    let text = "\u{feff}# Mine\r\n[[rule]]\r\neffect = 'DENY'\r\nreason = 'Use fixtures.'\r\n\
                read = [\r\n  'a',\r\n  '*.csv', # data\r\n]\r\n";
    let verdict = Fixture::new().judge(&user(text), &call("shell ls && cat b.csv"));
    assert_eq!(
        verdict.explanation(),
        "Reading `/home/dev/project/b.csv`: Use fixtures. (User:7)"
    );
}

#[test]
fn settings_go_at_the_top_or_in_their_table() {
    let keys = "timeout_secs = 7\ngrant_ttl_secs = 8\nnotify = 'none'";
    let (top, table) = (user(keys), user(&format!("[approval]\n{keys}")));
    assert_eq!(top.settings(), table.settings());
    let approval = &top.settings().approval;
    assert_eq!((approval.timeout_secs, approval.grant_ttl_secs), (7, 8));
}

#[test]
fn the_reader_knows_every_key_of_the_schema() {
    let schema = PolicyFile::schema();
    assert_eq!(schema["additionalProperties"], false);
    for key in schema["properties"].as_object().unwrap().keys() {
        let error = PolicyFile::parse("p", &format!("{key} = 0.5")).unwrap_err();
        assert!(!error.cause.contains(&format!("`{key}`")), "{error}");
    }
}
