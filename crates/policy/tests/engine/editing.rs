//! Edits keep a file's comments and layout.

use holdpoint_policy::edit::{Edit, RuleSpec};
use holdpoint_policy::{Effect, Kind, PolicyFile, Preset};

const FILE: &str = r#"# Ours
preset = "none" # for now

[shell]
allow = [
    "ls *", # looks
    # builds
    "make *", # slow
]
deny = ["a", "b"]

# --- Data ---

# No spreadsheets
[[rule]]
effect = "deny" # firm
read = "*.csv"

[profile.ci]
rule = [{ effect = "ask", tool = ["x", "y"] }]
"#;

fn shell(effect: Effect, pattern: &str) -> RuleSpec {
    RuleSpec::new(effect, Kind::Shell, pattern)
}

#[track_caller]
fn changes(edit: &Edit, old: &str, new: &str) {
    assert!(FILE.contains(old));
    let expected = FILE.replacen(old, new, 1);
    assert_eq!(edit.apply(FILE).unwrap(), expected);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(edit.apply(&windows(FILE)).unwrap(), windows(&expected));
}

#[test]
fn adding_follows_the_lists_layout() {
    let add = |rule| Edit::Add { rule };
    changes(
        &add(shell(Effect::Allow, "pwd")),
        "# slow\n",
        "# slow\n    \"pwd\",\n",
    );
    changes(&add(shell(Effect::Deny, "c")), r#""b"]"#, r#""b", "c"]"#);
    changes(&add(shell(Effect::Deny, "a")), "", "");
    let explained = RuleSpec {
        reason: Some("No.".into()),
        ..shell(Effect::Ask, "c")
    };
    let long = "csv\"\n\n[[rule]]\neffect = \"ask\"\nshell = \"c\"\nreason = \"No.\"\n";
    changes(&add(explained), "csv\"\n", long);
    let added = add(shell(Effect::Deny, "a")).apply("# Mine\n").unwrap();
    assert_eq!(added, "# Mine\n[shell]\ndeny = [\"a\"]\n");
}

#[test]
fn removing_takes_only_the_rules_own_comment() {
    let remove = |index| Edit::Remove { index };
    changes(&remove(0), "    \"ls *\", # looks\n", "");
    changes(&remove(1), "    \"make *\", # slow\n", "");
    changes(&remove(2), r#""a", "#, "");
    changes(&remove(3), r#", "b""#, "");
    let rule = "# No spreadsheets\n[[rule]]\neffect = \"deny\" # firm\nread = \"*.csv\"\n\n";
    changes(&remove(4), rule, "");
    changes(&remove(6), r#", "y""#, "");
    assert!(remove(7).apply(FILE).is_err());
}

#[test]
fn replacing_stays_in_place() {
    let replace = |index, rule| Edit::Replace { index, rule };
    changes(
        &replace(1, shell(Effect::Allow, "just *")),
        "make *",
        "just *",
    );
    let ask = RuleSpec::new(Effect::Ask, Kind::Read, "*.csv");
    changes(&replace(4, ask), "\"deny\" # firm", "\"ask\" # firm");
    let error = replace(0, shell(Effect::Allow, "'"))
        .apply(FILE)
        .unwrap_err();
    assert!(error.starts_with("bad shell pattern"), "{error}");
}

#[test]
fn presets_and_effects_are_set() {
    let preset = |profile: Option<&str>| Edit::Preset {
        preset: Preset::FullAccess,
        profile: profile.map(str::to_owned),
    };
    changes(&preset(None), "\"none\"", "\"full-access\"");
    changes(
        &preset(Some("a b")),
        "}]\n",
        "}]\n\n[profile.\"a b\"]\npreset = \"full-access\"\n",
    );
    let set = Edit::Set {
        kind: Kind::Shell,
        pattern: "a".into(),
        effect: Effect::Ask,
    };
    changes(&set, r#"["a", "b"]"#, "[\"b\"]\nask = [\"a\"]");
}

#[test]
fn a_rule_added_to_a_last_match_file_comes_last() {
    let file =
        "order = 'last-match'\n[[rule]]\neffect = 'ask'\nshell = 'a'\n[shell]\ndeny = ['*']\n";
    let rule = shell(Effect::Allow, "b");
    let changed = Edit::Add { rule: rule.clone() }.apply(file).unwrap();
    assert_eq!(
        PolicyFile::parse("", &changed).unwrap().specs().last(),
        Some(&rule)
    );
}
