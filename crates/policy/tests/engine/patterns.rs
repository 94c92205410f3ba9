//! An allow is read narrowly, and a deny widely.

use holdpoint_policy::{Call, Effect, Intent, ToolClass};

use crate::fixture::{Fixture, PROJECT, call, call_of, user};

#[test]
fn a_path_deny_is_wide() {
    Fixture::new().expect(
        r#"preset = "full-access"
        read.deny = ["**/*.{csv,tsv}", "Private", "docs/drafts", "src/*", "dev", "~/notes/"]"#,
        "deny read /srv/data/a.CSV
         deny read a.tsv
         deny read sub/private/deep/file
         deny read ../other/private
         deny read docs/drafts/a/b.md
         allow read sub/docs/drafts/a.md
         deny read src/main.rs
         allow read src/lib/util.rs
         allow read package.json
         deny read ~/notes/a
         deny shell ls docs/drafts",
    );
}

#[test]
fn a_path_allow_is_narrow() {
    Fixture::new().expect(
        r#"preset = "none"
        read.allow = ["**/*.md", "Makefile", "src", "app/[id]/*", "../other/*", "build/"]
        shell.allow = ["grep *"]"#,
        "allow read docs/guide.md
         ask read ../elsewhere/guide.md
         ask read docs/guide.MD
         ask read sub/Makefile
         ask read src/main.rs
         allow read app/[id]/page.tsx
         allow read build/a/b
         allow shell grep x ../other/data.txt
         ask shell grep -r x ../other",
    );
}

#[test]
fn an_exception_is_read_the_other_way_round() {
    let fixture = Fixture::new();
    fixture.link("fixtures/link.csv", "../data/real.csv");
    fixture.expect(
        r#"preset = "none"
        read.allow = ["**"]
        [[rule]]
        effect = "deny"
        read = "**/*.csv"
        except = ["fixtures/**"]
        [[rule]]
        effect = "allow"
        shell = "rm *"
        except = "rm -r *""#,
        "allow read fixtures/a.csv
         deny read FIXTURES/a.csv
         deny read fixtures/link.csv
         allow shell rm build/out.o
         ask shell rm build --recursive",
    );
}

#[test]
fn links_are_followed_as_the_kernel_and_as_tools_do() {
    let fixture = Fixture::new();
    fixture.link("loop", "loop");
    fixture.link("hop", "vendor/data.txt");
    fixture.link("deep", "src/lib");
    fixture.link("dangling", "/etc/new");
    fixture.link("/proc/self/cwd", "/home/dev/project/docs");
    fixture.expect(
        "",
        "ask:unknown read loop
         ask shell cat vendor/../other/data.txt
         allow shell cat deep/../../package.json
         ask read deep/../../other/data.txt
         ask write dangling
         ask:unknown read /proc/self/cwd/a
         allow shell rm vendor",
    );
    fixture.expect(r#"read.deny = ["vendor/**"]"#, "deny read hop");
}

#[test]
fn the_temp_folder_never_takes_in_home() {
    let (fixture, policy) = (Fixture::new(), user(""));
    let effect = |temp: &str, text| {
        let call = Call {
            temp: Some(temp.into()),
            ..call(text)
        };
        fixture.judge(&policy, &call).effect
    };
    assert_eq!(effect("/scratch", "write /scratch/a"), Effect::Allow);
    assert_eq!(effect("/scratch", "write /tmp/a"), Effect::Allow);
    assert_eq!(effect("/home", "write /home/dev/a"), Effect::Ask);
    assert_eq!(effect("/", "write /etc/a"), Effect::Ask);
}

#[test]
fn home_is_never_a_project() {
    let fixture = Fixture::new();
    let context = holdpoint_policy::Context {
        project: "/home/dev".as_ref(),
        ..fixture.context()
    };
    let policy = user("write.allow = ['**']\nread.deny = ['other/**']");
    let table = "ask write ~/a\n ask read ~/a\n deny read ~/other/data.txt";
    crate::fixture::expect_in(&policy, &context, table);
}

#[test]
fn urls_are_parsed_first() {
    Fixture::new().expect(
        r#"preset = "none"
        fetch.allow = ["*.example.com", "localhost:3000", "https://a.org*", "10.0.*", "b.org/docs/*"]
        fetch.deny = ["https://x.example.com/private/*", "127.0.0.1", "bücher.example.com"]
        read.deny = [".env"]"#,
        "ask fetch https://example.com/
         allow fetch www.example.com/a
         allow fetch http://localhost:3000/a
         ask fetch http://localhost:3001/a
         allow fetch https://a.org/x
         ask fetch https://a.org.evil.net/
         allow fetch http://10.0.3.4/
         ask fetch http://10.0.evil.net/
         allow fetch https://b.org/docs/a?b=c
         ask fetch https://b.org/docs/..%2fadmin
         deny fetch http://x.example.com//PRIVATE/a
         deny fetch https://x.example.com/%70rivate
         allow fetch https://x.example.com/privateer
         deny fetch http://0x7f.1/
         deny fetch http://[::ffff:127.0.0.1]/
         deny fetch https://xn--bcher-kva.example.com/
         deny fetch file:///home/dev/project/.env
         ask:unclear fetch https://",
    );
}

#[test]
fn tools_are_matched_by_name_and_arguments() {
    Fixture::new().expect(
        r#"tool.deny = ["gh/delete-repo"]
        tool.ask = ["gh/*"]
        [[rule]]
        effect = "allow"
        tool = "gh/create_issue"
        args = { repo = ["acme/*", "me/site"] }
        [[rule]]
        effect = "deny"
        tool = "gh/*"
        args = { options.force = true, labels = "secret*" }"#,
        r#"deny tool GH/delete_repo
         allow tool gh/create_issue {"repo": "acme/a"}
         allow tool gh/create_issue {"repo": ["acme/a", "me/site"]}
         ask tool gh/create_issue {"repo": ["acme/a", "evil/b"]}
         ask tool gh/create_issue {"repo": "acme/../evil"}
         ask tool gh/create_issue {"repo": "acme/a", "Repo": "evil/b"}
         ask tool gh/create_issue {"repo": []}
         ask tool gh/create_issue
         deny tool gh/push {"Options": {"force": true}, "labels": ["a", "SECRET-1"]}
         ask tool gh/push {"options": {"force": false}, "labels": ["secret"]}"#,
    );
}

#[test]
fn a_class_says_reads_are_fine() {
    let policy = user("[[profile.agent.rule]]\neffect = 'allow'\nclass = 'read'");
    let effect = |class| {
        Fixture::new()
            .judge(&policy, &call_of(Intent::tool("db/x", class)))
            .effect
    };
    assert_eq!(effect(ToolClass::Read), Effect::Allow);
    assert_eq!(effect(ToolClass::Write), Effect::Ask);
}

#[test]
fn a_rule_that_names_a_hosts_tool_holds() {
    let effect = |policy| {
        let call = Call {
            tool: "Grep".into(),
            ..call("read src/main.rs")
        };
        Fixture::new().judge(&user(policy), &call).effect
    };
    assert_eq!(effect("tool.deny = ['Grep']"), Effect::Deny);
    assert_eq!(effect("tool.deny = ['*']"), Effect::Allow);
}

#[test]
fn only_tools_that_no_arguments_could_save_are_always_denied() {
    let policy = user(
        r#"default = "deny"
        tool.deny = ["db/drop"]
        tool.ask = ["db/write"]
        [[rule]]
        effect = "allow"
        tool = ["db/query", "db/drop"]
        args = { table = "logs" }"#,
    );
    let hidden = ["db/drop", "db/write", "db/query", "db/other"]
        .map(|name| policy.always_denies(&call(&format!("tool {name}")), PROJECT.as_ref()));
    assert_eq!(hidden, [true, false, false, true]);
}

#[test]
fn other_tools_wildcards_and_expressions_keep_their_meaning() {
    Fixture::new().expect(
        r#"preset = "none"
        rule = [
          { effect = "allow", syntax = "wildcard", shell = ["ls*", "git *", "curl *", "python3 *"] },
          { effect = "deny", syntax = "wildcard", shell = "git push*" },
          { effect = "deny", syntax = "regex", shell = '^git tag -d' },
          { effect = "deny", syntax = "wildcard", whole_line = true, shell = "*ls*|*python3*" },
          { effect = "allow", syntax = "wildcard", read = "*.rs" },
          { effect = "deny", syntax = "wildcard", read = "~/other/*" },
        ]"#,
        "allow shell lsof -i
         allow shell git
         ask shell PATH=/tmp ls
         deny shell /usr/bin/git -C sub push origin
         ask shell git $X
         deny shell git tag -d v1
         deny shell ls | python3 a.py
         allow read src/lib/util.rs
         ask read /etc/a.rs
         deny read vendor/a/b.rs",
    );
}
