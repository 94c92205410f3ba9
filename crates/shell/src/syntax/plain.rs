//! Reads the lines that need no parser, as most do: commands of literal words, with `|`, `&&`,
//! `||` or `;` between them, and their output redirected at most.
//!
//! Anything else is left to the parser, which takes several times as long. A test holds both to the
//! same tree.

use super::ledger::is_reserved;
use super::word::{Cursor, Quoting};
use super::{Node, Part, Reader, Redirect, RedirectKind, Simple, Word, is_name_char};

/// No shorter text can be past one of the parser's limits.
const LONGEST: usize = 2000;

impl Reader<'_> {
    /// None if the text is not plain.
    pub(super) fn plain_script(&mut self) -> Option<Node> {
        let text = self.source.text;
        let expands = |byte| matches!(byte, b'$' | b'`' | b'\0');
        if text.len() >= LONGEST || text.bytes().any(expands) || text.contains("\\\n") {
            return None;
        }
        let cursor = &mut Cursor::new(text, text.len());
        let ends_command = |cursor: &mut Cursor<'_>| cursor.eat(";") || cursor.eat("\n");
        let script = self.several(cursor, Self::plain_chain, ends_command, Node::Sequence)?;
        cursor.rest.is_empty().then_some(script)
    }

    /// One item as it is, or else all of them joined.
    fn several(
        &mut self,
        cursor: &mut Cursor<'_>,
        item: impl Fn(&mut Self, &mut Cursor<'_>) -> Option<Node>,
        separator: impl Fn(&mut Cursor<'_>) -> bool,
        join: impl FnOnce(Vec<Node>) -> Node,
    ) -> Option<Node> {
        let mut earlier = Vec::new();
        let mut last = item(self, cursor)?;
        while separator(cursor) {
            earlier.push(last);
            last = item(self, cursor)?;
        }
        if earlier.is_empty() {
            return Some(last);
        }
        earlier.push(last);
        Some(join(earlier))
    }

    fn plain_chain(&mut self, cursor: &mut Cursor<'_>) -> Option<Node> {
        let first = self.plain_pipeline(cursor)?;
        let mut rest = Vec::new();
        loop {
            let if_passed = cursor.eat("&&");
            if !if_passed && !cursor.eat("||") {
                break;
            }
            rest.push((if_passed, self.plain_pipeline(cursor)?));
        }
        if rest.is_empty() {
            return Some(first);
        }
        Some(Node::Chain(Box::new(first), rest))
    }

    fn plain_pipeline(&mut self, cursor: &mut Cursor<'_>) -> Option<Node> {
        let pipes = |cursor: &mut Cursor<'_>| !cursor.rest.starts_with("||") && cursor.eat("|");
        self.several(cursor, Self::plain_command, pipes, Node::Pipeline)
    }

    fn plain_command(&mut self, cursor: &mut Cursor<'_>) -> Option<Node> {
        skip_blanks(cursor);
        let program = self.plain_word(cursor)?;
        program.bare_text().filter(|name| is_ordinary_name(name))?;
        let start = program.span.start;
        let (mut words, mut redirects) = (Vec::with_capacity(8), Vec::new());
        words.push(program);
        loop {
            match cursor.rest.as_bytes() {
                [] | [b';' | b'\n' | b'&' | b'|', ..] => break,
                [b'>', ..] | [b'1' | b'2', b'>', ..] => {
                    redirects.push(self.plain_redirect(cursor)?)
                }
                _ => words.push(self.plain_word(cursor)?),
            }
        }
        Some(Node::Simple(Simple {
            span: start..words.last()?.span.end,
            words,
            redirects,
        }))
    }

    fn plain_redirect(&mut self, cursor: &mut Cursor<'_>) -> Option<Redirect> {
        let descriptor = if cursor.eat("2") { 2 } else { 1 };
        cursor.take_while(|c| c != '>').ok()?;
        let kind = if cursor.eat(">&") {
            RedirectKind::Duplicate
        } else {
            (cursor.eat(">>") || cursor.eat(">")).then_some(RedirectKind::Write)?
        };
        skip_blanks(cursor);
        let target = self.plain_word(cursor)?;
        let is_plain = kind == RedirectKind::Write || matches!(target.bare_text(), Some("1" | "2"));
        is_plain.then_some(Redirect {
            descriptor,
            kind,
            target,
        })
    }

    /// Reads a word and the blanks after it.
    fn plain_word(&mut self, cursor: &mut Cursor<'_>) -> Option<Word> {
        let (start, mut parts) = (cursor.offset(), Vec::with_capacity(1));
        let is_comment = cursor.rest.starts_with('#');
        self.parts(cursor, Quoting::Bare, &mut parts).ok()?;
        let is_bracket = |byte| matches!(byte, b'{' | b'}' | b'[' | b']');
        let is_literal = |part: &Part| match part {
            Part::Text { text, quoted } => *quoted || !text.bytes().any(is_bracket),
            _ => false,
        };
        let is_text = !parts.is_empty() && parts.iter().all(is_literal);
        if is_comment || !is_text || cursor.rest.starts_with(['<', '>', '(', ')']) {
            return None;
        }
        let word = self.word_of(parts, &(start..cursor.offset()), Quoting::Bare);
        skip_blanks(cursor);
        Some(word)
    }
}

/// Whether a command that starts with `name` is sure to be a simple one, of ordinary words.
fn is_ordinary_name(name: &str) -> bool {
    let takes_assignments = matches!(
        name,
        "export" | "declare" | "typeset" | "local" | "readonly"
    );
    name.chars()
        .all(|c| is_name_char(c) || matches!(c, '-' | '.' | '/'))
        && !takes_assignments
        && !is_reserved(name)
}

fn skip_blanks(cursor: &mut Cursor<'_>) {
    cursor.rest = cursor.rest.trim_start_matches([' ', '\t']);
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::{Origin, Source};
    use super::*;
    use crate::limits::Budget;

    const USUAL: [&str; 12] = [
        "a", "git", " ", " ", " ", " b", " | c", " && d", " || e", "; f", " 2>&1", " > g",
    ];
    const ODD: &str = "' \" 'x;y' \"x|y\" \\ \\; # ! { } [ ] [[ ]] ( ) * ? ~ = a=b a[ += , - . / 1 2 \
        3 < << > >> >& >| & | ; é \t \n \r if then in do time function coproc export let exit break";

    /// The trees of `text` by the short way and by the parser, if it is plain.
    fn both_ways(text: &str) -> Option<[String; 2]> {
        let source = Source {
            text,
            origin: Origin::At(0),
            enclosed: false,
            is_posix: true,
        };
        let (mut budget, mut flaws) = (Budget::default(), Vec::new());
        let mut reader = Reader::new(source, &mut budget, &mut flaws);
        let trees = [reader.plain_script()?, reader.script()];
        assert!(flaws.is_empty(), "{text:?}: {flaws:?}");
        Some(trees.map(|tree| format!("{tree:?}")))
    }

    #[test]
    fn a_plain_line_reads_as_the_parser_reads_it() {
        let odd: Vec<&str> = ODD.split(' ').collect();
        let mut rng = Rng::with_seed(1);
        let mut plain_lines = 0;
        for _ in 0..50_000 {
            let count = rng.usize(1..10);
            let mut piece = || match rng.u8(..3) {
                0 => odd[rng.usize(..odd.len())],
                _ => USUAL[rng.usize(..USUAL.len())],
            };
            let text: String = (0..count).map(|_| piece()).collect();
            if let Some([plain, parsed]) = both_ways(&text) {
                assert_eq!(plain, parsed, "{text:?}");
                plain_lines += 1;
            }
        }
        assert!(plain_lines > 5_000, "{plain_lines}");
    }
}
