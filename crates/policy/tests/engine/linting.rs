//! Rules that never win, never match, or allow everything.

use holdpoint_policy::PolicyFile;

use crate::fixture::rules_text;

/// Each line is `FINDING EFFECT KIND PATTERN`, with `-` for none.
#[track_caller]
fn finds(start: &str, table: &str) {
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|l| l.trim().splitn(4, ' ').collect())
        .collect();
    let rules: Vec<[&str; 3]> = rows.iter().map(|row| [row[1], row[2], row[3]]).collect();
    let file = PolicyFile::parse("", &format!("{start}\n{}", rules_text("none", &rules))).unwrap();
    let findings = file.lint(&[]);
    for (row, (_, rule)) in rows.iter().zip(file.rules()) {
        let finding = findings.iter().find(|finding| finding.line == rule.line);
        assert_eq!(
            finding.map_or("-", |f| f.kind.as_str()),
            row[0],
            "{row:?} {finding:?}"
        );
    }
}

#[test]
fn shadowed_rules_are_found() {
    finds(
        "",
        "- deny shell docker *
         shadowed allow shell docker ps
         - deny shell rm -rf *
         shadowed ask shell rm -fr build/*
         - allow shell rm *
         - ask shell make *
         shadowed allow shell make *
         - allow shell make test
         duplicate allow shell make test
         - deny read **/.env*
         shadowed allow read .env.example
         - deny write src/*
         - allow write src/**
         - deny fetch *.example.com
         shadowed allow fetch https://docs.example.com/a/*
         - allow fetch example.com
         - deny tool db/*
         shadowed allow tool db/read_*",
    );
    finds(
        "order = 'last-match'",
        "shadowed deny shell rm *
         - ask shell *
         - deny shell git *
         - allow shell git status",
    );
}

#[test]
fn impossible_and_boundless_rules_are_found() {
    finds(
        "",
        "too-broad allow shell bash *
         too-broad allow shell /usr/bin/python3.12 -c *
         too-broad allow shell npx *
         too-broad allow shell psql -c SELECT*
         too-broad allow shell *
         - allow shell python -m pytest *
         - allow shell bash tools/*.sh
         - deny shell perl *
         too-broad allow write ~/**
         too-broad allow fetch *.com
         impossible allow shell timeout *
         impossible allow shell sudo apt *
         impossible deny shell git:*
         impossible deny tool mcp__github__delete",
    );
    let sql = "rule = [{ effect = 'allow', tool = 'db/run', args.sql = 'SELECT *' }]";
    let findings = PolicyFile::parse("", sql).unwrap().lint(&[]);
    assert!(findings[0].message.contains("DROP TABLE"));
}

#[test]
fn a_twin_is_found_among_many_rules_that_look_alike() {
    let rows = (0..500).map(|number| format!("- deny shell deploy --to{number} *\n"));
    let table = rows.collect::<String>() + "duplicate deny shell deploy --to499 *";
    finds("", &table);
}
