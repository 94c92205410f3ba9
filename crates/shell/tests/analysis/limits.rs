//! Large and hostile lines get an answer on a 2 MiB stack, and real ones fit within the limits.

use holdpoint_shell::{Analysis, Nature};

use crate::support::Project;

fn analyse(line: &str) -> Analysis {
    let builder = std::thread::Builder::new().stack_size(2 << 20);
    let work = || Project::with("a").analyse(line);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

const NESTINGS: [(&str, &str); 14] = [
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("if true; then ", "; fi"),
    ("for a in b; do ", "; done"),
    ("while true; do ", "; done"),
    ("case a in a) ", ";; esac"),
    ("true && { ", "; } | cat"),
    ("env ", ""),
    ("eval ", ""),
    ("time ", ""),
    ("xargs ", ""),
];

#[test]
fn real_sizes_are_understood() {
    let text = "It's a line with `ticks`, $(parens) and \"quotes\".\n".repeat(22_000);
    let lines = [
        format!("cat > a <<'E'\n{text}E\nmarker"),
        format!("git commit -m \"$(cat <<'E'\n{text}E\n)\"; marker"),
        format!(
            "cat > a <<E\n$(pwd)\n{}E\nmarker",
            "home is $HOME, and this is text\n".repeat(33_000)
        ),
        format!("{}marker", "echo a line of a long script\n".repeat(5_000)),
        format!("{}marker", "true && ".repeat(900)),
        format!("marker{}", " word".repeat(4_000)),
        "for a in {1..20}; do for b in {1..200}; do marker $a $b; done; done".to_owned(),
    ];
    let nestings = NESTINGS.map(|(open, close)| nested(open, "marker", close, 8));
    for line in lines.iter().chain(&nestings) {
        let (analysis, start) = (analyse(line), line.get(..30).unwrap_or(line));
        assert_eq!(
            (analysis.refusal, analysis.findings),
            (None, Vec::new()),
            "{start}"
        );
        assert!(
            analysis
                .commands
                .iter()
                .any(|it| it.program() == Some("marker")),
            "{start}"
        );
    }
}

#[test]
fn past_a_limit_the_line_is_refused() {
    let doubling: String = (1..40)
        .map(|n| format!("f{n}() {{ f{0}; f{0}; }}; ", n - 1))
        .collect();
    let deep: String = (1..100)
        .map(|n| format!("f{n}() {{ f{}; }}; ", n - 1))
        .collect();
    let cases = [
        (format!("echo {}", "a".repeat(2 << 20)), "longer than 2 MiB"),
        (nested("( ", "a", " )", 50), "nested"),
        (format!("{}a", "true && ".repeat(5_000)), "nested"),
        (format!("{deep}f99"), "nested"),
        ("f() { trap f EXIT; }; f".to_owned(), "nested"),
        (format!("{doubling}f12;f13;f14"), "more than 20000 commands"),
        (format!("x=a; {}", "x=$x$x; ".repeat(60)), "32 MiB"),
        (format!("echo{}", " {1..999}".repeat(20)), "5000 words"),
        (
            nested("for a in {1..99}; do ", "b", "; done", 5),
            "commands",
        ),
    ];
    for (line, cause) in cases {
        let refusal = analyse(&line).refusal.unwrap_or_default();
        assert!(
            refusal.contains(cause),
            "{refusal:?} for {:?}",
            line.get(..30)
        );
    }
}

#[test]
fn deep_nesting_of_any_kind_is_never_quiet() {
    let in_words = [
        ("${a:-", "}"),
        ("$((", "))"),
        ("$[", "]"),
        ("${a[", "]}"),
        ("\"${a:-", "}\""),
        ("a=(", ")"),
    ];
    let inside = [
        ("(( ", "(", ")", " ))"),
        ("(( ", "-", "", " ))"),
        ("[[ ", "( ", " )", " ]]"),
        ("[[ ", "! ", "", " ]]"),
    ];
    for depth in [45, 1_000] {
        let all = NESTINGS
            .iter()
            .chain(&in_words)
            .chain(&[("! ", ""), ("f() ", ""), ("(", "")]);
        let mut lines: Vec<String> = all
            .map(|(open, close)| nested(open, "$(marker)", close, depth))
            .collect();
        lines.extend(inside.map(|(start, open, close, end)| {
            [start, &nested(open, "$(marker)", close, depth), end].concat()
        }));
        // The parser is then called when the walk has used much of the stack.
        let wrapped = lines
            .iter()
            .map(|it| format!("{}bash -c '{it}'", "env ".repeat(35)));
        for line in lines.iter().cloned().chain(wrapped) {
            let analysis = analyse(&line);
            let is_seen = analysis
                .commands
                .iter()
                .any(|it| it.nature == Nature::Other);
            assert!(
                analysis.refusal.is_some() || is_seen,
                "{:?}",
                line.get(..30)
            );
        }
    }
}
