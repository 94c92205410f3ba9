//! Generates bash scripts from a seed: well-formed ones, and ones with a few tokens out of place.
//!
//! The scripts are safe to run with stubs: no token is an absolute path, and each loop's head is
//! one token, so that no mutation makes a loop endless.

use fastrand::Rng;

/// Templates are split into tokens at `·`. A capital letter between two is a rule to expand.
const COMMANDS: &[&str] = &[
    "P·A",
    "P·A",
    "P·A·A",
    "P·A·A",
    "P·A·R",
    "P·A·R",
    "R· ·P·A",
    "V·=·W· ·P·A",
    "V·=·W",
    "V·=·W",
    "V·=·W·;·C",
    "V·=·W·;·C",
    "V·+=·W·;·C",
    "V·=(·W· ·W·)·;·C",
    "C·;·C",
    "C·\n·C",
    "C· && ·C",
    "C· || ·C",
    "C· | ·C",
    "C· |& ·C",
    "C· & ·C",
    "! ·C",
    "(· ·C·)",
    "{ ·C·; }",
    "{ ·C·; }·R",
    "time ·C",
    "C· #·N·\n·C",
    "if ·C·; then ·C·; fi",
    "if ·C·; then ·C·; else ·C·; fi",
    "for ·V· in·A·A·; do ·C·; done",
    "for ((i=0;i<2;i++)); do ·C·; done",
    "C· | ·while read x; do ·C·; done",
    "while read y; do ·C·; done· <<< ·W",
    "case ·W· in ·W·) ·C·;; ·*) ·C·;; ·esac",
    "case a in ·a) ·C·;& ·b) ·C·;; ·esac",
    "f() { ·C·; }; ·f·A·;·C",
    "function g { ·local ·V·=·W·;·C·; }; ·g·A·;·C",
    "[[ ·W· == ·W· ]]",
    "[[ ·W· -eq ·W· ]]",
    "[[ -v ·W· ]]",
    "[[ ·W· =~ ·W· ]]",
    "[·A·A· ]",
    "test·A·A·A",
    "(( ·E· ))",
    "let ·W",
    "echo·A",
    "echo·A·R",
    "printf·A·A",
    "printf -v ·W· %s·A",
    "read·A· <<< ·W",
    "cd d·;·C",
    "cd nowhere·;·C",
    "cd d· && ·C",
    "cd·A·;·C",
    "cd d; cd ..·;·C",
    "cd d; cd -·;·C",
    "pushd d·;·C·;·popd·;·C",
    "exit·;·C",
    "return·;·C",
    "break",
    "continue",
    "eval·A",
    "eval ·'·C·'",
    "eval ·\"·C·\"",
    "trap ·'·C·' EXIT·;·C",
    "set --·A·A·;·C",
    "shift·;·C",
    "declare ·V·=·W·;·C",
    "declare -a ·V·=·W",
    "declare·A",
    "readonly ·V·=·W·;·C",
    "unset·A·;·C",
    "IFS=·W·;·C",
    "command ·P·A",
    "builtin ·C",
    "set -e·;·C",
    ":·A·R",
    "P· <<E·\n·H·\n·E·\n·C",
    "P· <<'E'·\n·H·\n·E·\n·C",
    "P· <<-E·\n·\t·H·\n·\t·E·\n·C",
    "P· <<E· | ·P·\n·H·\n·E·\n·C",
    "P· <<\\E·R·\n·H·\n·H·\n·E·\n·C",
];
/// These start a real program, which is slow, so they are picked seldom.
const WRAPPED: &[&str] = &[
    "bash -c ·'·C·'·A·A",
    "bash -c ·\"·C·\"",
    "env ·P·A",
    "echo·A·A· | ·xargs ·P·A",
    "echo·A· | ·xargs -I{} ·P· a{}",
    "cat·A",
    "P· \"$(cat <<'E'·\n·H·\n·E·\n·)\"",
];
const WORDS: &[&str] = &[
    "L",
    "L",
    "L",
    "L",
    "W·W",
    "'·N·'",
    "\"·Q·\"",
    "\"·Q·Q·\"",
    "\\·N",
    "$'·N·'",
    "$'\\x61'",
    "$·V",
    "$·V",
    "\"·$·V·\"",
    "\"·$·V·\"",
    "X",
    "X",
    "{·L·,·W·}",
    "{1..2}",
    "<(·C·)",
    "~",
    "*.t",
    "?.t",
    "[ab].t",
    "./d/*.t",
    "\"$@\"",
    "$1",
    "$*",
    "\"${x[@]}\"",
    "'a[$(hidden)]'",
    "'$(hidden)'",
    "'(a $(hidden))'",
    "-v",
    "%n",
    "\"a b\"",
    "''",
    "$(pwd)",
];
const EXPANSIONS: &[&str] = &[
    "$(·C·)",
    "$(·C·)",
    "`·C·`",
    "$((·E·))",
    "$[·E·]",
    "${·V·}",
    "${·V·:-·W·}",
    "${·V·:=·W·}",
    "${·V·:+·W·}",
    "${·V·#·W·}",
    "${·V·%%·W·}",
    "${·V·/·W·/·W·}",
    "${·V·:·E·}",
    "${·V·[·E·]}",
    "${#·V·}",
    "${!·V·}",
    "${·V·@P}",
    "$(echo·A·)",
    "$(pe)",
];
const ARITHMETIC: &[&str] = &[
    "1", "V", "V", "$·V", "E·+·E", "V·=·E", "V·++", "(·E·)", "X", "E·,·E", "0&&·E",
];
const REDIRECTS: &[&str] = &[
    " >·W",
    " >·W",
    " >>·W",
    " <·W",
    " 2>·W",
    " &>·W",
    " >&·W",
    " <>·W",
    " >|·W",
    " 2>&1",
    " <<<·W",
    " 3>·W",
    " > >(·C·)",
];
const LITERALS: &[&str] = &["a", "b", "d", "x", "y", "1", "a.t", "./d/c.t", "p1"];
const NOISE: &[&str] = &[
    "a",
    " ",
    " ",
    "'",
    "\"",
    "\\",
    "\\\n",
    "\n",
    "`",
    "$",
    "$(",
    "${",
    "(",
    ")",
    "((",
    "))",
    "{",
    "}",
    "#",
    " #",
    ";",
    "&",
    "|",
    "<",
    ">",
    "<<E",
    "E",
    "\t",
    "=",
    "[",
    "]",
    "!",
    "*",
    ",",
    "é",
    "\r",
    "2",
    "$(hidden)",
    "`hidden`",
    ";hidden;",
    "\nhidden\n",
    "\nE\n",
    "\nE)",
    "\\`",
    "\\\"",
    "\\$",
];

struct Generator {
    rng: Rng,
    tokens: Vec<String>,
}

pub fn generate(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        tokens: Vec::new(),
    };
    generator.expand("C", 0);
    for _ in 0..generator.rng.usize(..6).saturating_sub(2) {
        generator.mutate();
    }
    generator.tokens.concat()
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn expand(&mut self, template: &str, depth: usize) {
        let is_deep = depth > self.rng.usize(2..7);
        for token in template.split('·') {
            let rule = match token {
                "C" if is_deep => "P·A",
                "C" if self.rng.usize(..60) == 0 => self.pick(WRAPPED),
                "C" => self.pick(COMMANDS),
                "W" if is_deep => self.pick(&["L", "L", "$·V", "\"·$·V·\""]),
                "W" => self.pick(WORDS),
                "X" if is_deep => "$·V",
                "X" => self.pick(EXPANSIONS),
                // In a heredoc's template, `E` is the delimiter.
                "E" if template.contains("<<") => "",
                "E" if is_deep => "1",
                "E" => self.pick(ARITHMETIC),
                "R" => self.pick(REDIRECTS),
                "A" => " ·W",
                "H" => self.pick(&["Q", "Q·Q", "N·Q", "C"]),
                "Q" => self.pick(&["L", "N", "X", "$·V", " "]),
                _ => "",
            };
            let text = match token {
                _ if !rule.is_empty() => {
                    self.expand(rule, depth + 1);
                    continue;
                }
                // The number tells one call from another.
                "P" => format!(
                    "{} {}",
                    self.pick(&["p1", "p1", "p0", "pe"]),
                    self.tokens.len()
                ),
                "V" => self.pick(&["x", "x", "y"]).to_owned(),
                "L" => self.pick(LITERALS).to_owned(),
                "N" => self.pick(NOISE).to_owned(),
                _ => token.to_owned(),
            };
            self.tokens.push(text);
        }
    }

    fn mutate(&mut self) {
        let (at, other) = (
            self.rng.usize(..self.tokens.len()),
            self.rng.usize(..self.tokens.len()),
        );
        match self.rng.usize(..6) {
            0 => self.tokens[at].clear(),
            1 => self.tokens.swap(at, other),
            2 => self.tokens.insert(at, "\\\n".to_owned()),
            _ => {
                let noise = self.pick(NOISE).to_owned();
                self.tokens.insert(at, noise);
            }
        }
    }
}
