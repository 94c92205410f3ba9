//! The part of Starlark that rule files use: calls with keyword arguments, strings, lists, `+`,
//! variables and `for` loops. Anything else is refused, since skipping it could skip a deny.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

use crate::tree::{Node, Value};
use crate::{Remark, Result};

/// Bounds what loops and doubling variables can make of a short file.
const MAX_WORK: usize = 20_000_000;
const MAX_DEPTH: usize = 32;

/// The calls that `text` makes, each with its arguments as a map.
pub fn calls(text: &str) -> Result<Vec<(String, Node)>> {
    let tokens = Lexer {
        characters: text.chars().peekable(),
        line: 1,
        column: 0,
    }
    .tokens()?;
    let mut program = Program {
        tokens: &tokens,
        next: 0,
        variables: HashMap::new(),
        calls: Vec::new(),
        work: 0,
    };
    program.block(0, 0)?;
    Ok(program.calls)
}

#[derive(Debug, PartialEq)]
enum Word {
    Name(String),
    Text(String),
    Mark(char),
}

struct Token {
    word: Word,
    line: usize,
    column: usize,
}

struct Lexer<'a> {
    characters: Peekable<Chars<'a>>,
    line: usize,
    column: usize,
}

impl Lexer<'_> {
    fn take_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let character = self.characters.next_if(|character| wanted(*character))?;
        (self.line, self.column) = if character == '\n' {
            (self.line + 1, 0)
        } else {
            (self.line, self.column + 1)
        };
        Some(character)
    }

    fn tokens(mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        let is_name = |character: char| character.is_alphanumeric() || character == '_';
        let is_quote = |character: char| matches!(character, '"' | '\'');
        loop {
            let (line, column) = (self.line, self.column);
            let word = match self.take_if(|_| true) {
                None => return Ok(tokens),
                Some(space) if space.is_whitespace() => continue,
                Some('#') => {
                    while self.take_if(|character| character != '\n').is_some() {}
                    continue;
                }
                Some(quote) if is_quote(quote) => self.text(quote, false)?,
                Some('r') if let Some(quote) = self.take_if(is_quote) => self.text(quote, true)?,
                Some(first) if is_name(first) => Word::Name(
                    std::iter::successors(Some(first), |_| self.take_if(is_name)).collect(),
                ),
                Some(mark) => Word::Mark(mark),
            };
            tokens.push(Token { word, line, column });
        }
    }

    fn text(&mut self, quote: char, is_raw: bool) -> Result<Word> {
        let unclosed = Remark::new(self.line, "a string is not closed");
        let is_triple = self.take_two(quote);
        let mut text = String::new();
        loop {
            match self
                .take_if(|character| is_triple || character != '\n')
                .ok_or_else(|| unclosed.clone())?
            {
                character if character == quote && (!is_triple || self.take_two(quote)) => {
                    return Ok(Word::Text(text));
                }
                '\\' => match self.take_if(|_| true).ok_or_else(|| unclosed.clone())? {
                    other if is_raw => text.extend(['\\', other]),
                    literal @ ('\\' | '"' | '\'') => text.push(literal),
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    'r' => text.push('\r'),
                    '\n' => {}
                    other if other.is_ascii_punctuation() => text.extend(['\\', other]),
                    other => {
                        return Err(Remark::new(
                            self.line,
                            format!("the escape \\{other} is not supported"),
                        ));
                    }
                },
                character => text.push(character),
            }
        }
    }

    fn take_two(&mut self, quote: char) -> bool {
        self.characters.clone().take(2).eq([quote; 2])
            && (0..2).all(|_| self.take_if(|_| true).is_some())
    }
}

struct Program<'a> {
    tokens: &'a [Token],
    next: usize,
    variables: HashMap<&'a str, Node>,
    calls: Vec<(String, Node)>,
    work: usize,
}

impl<'a> Program<'a> {
    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.next)
    }

    fn line(&self) -> usize {
        self.peek()
            .or(self.tokens.last())
            .map_or(1, |token| token.line)
    }

    fn expected(&self, what: &str) -> Remark {
        let known = "only calls with keyword arguments, strings, lists, `+`, variables and `for` are understood";
        Remark::new(self.line(), format!("expected {what}: {known}"))
    }

    fn take(&mut self, mark: char) -> bool {
        let is_there = self
            .peek()
            .is_some_and(|token| token.word == Word::Mark(mark));
        self.next += usize::from(is_there);
        is_there
    }

    fn require(&mut self, mark: char) -> Result<()> {
        if self.take(mark) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{mark}`")))
        }
    }

    fn name(&mut self) -> Result<&'a str> {
        let Some(Token {
            word: Word::Name(name),
            ..
        }) = self.peek()
        else {
            return Err(self.expected("a name"));
        };
        self.next += 1;
        Ok(name)
    }

    /// Runs the statements that are indented by at least `indent`.
    fn block(&mut self, indent: usize, depth: usize) -> Result<()> {
        while let Some(first) = self.peek().filter(|token| token.column >= indent) {
            // A string by itself is documentation.
            if matches!(first.word, Word::Text(_)) {
                self.next += 1;
                continue;
            }
            match self.name()? {
                "for" => self.repeat(first.column + 1, depth + 1)?,
                variable if self.take('=') => {
                    let value = self.sum(depth)?;
                    self.variables.insert(variable, value);
                }
                function => {
                    self.require('(')?;
                    let arguments = self.until(')', |program| {
                        let keyword = program.name()?.to_owned();
                        program.require('=')?;
                        Ok((keyword, program.sum(depth)?))
                    })?;
                    self.calls.push((
                        function.to_owned(),
                        Node {
                            line: first.line,
                            value: Value::Map(arguments),
                        },
                    ));
                }
            }
        }
        Ok(())
    }

    fn repeat(&mut self, indent: usize, depth: usize) -> Result<()> {
        let variable = self.name()?;
        if self.name()? != "in" {
            return Err(self.expected("`in`"));
        }
        let items = match self.sum(depth)?.value {
            Value::List(items) if !items.is_empty() => items,
            _ => return Err(self.expected("a list with something in it")),
        };
        self.require(':')?;
        let body = self.next;
        for item in items {
            self.next = body;
            self.variables.insert(variable, item);
            self.block(indent, depth)?;
        }
        Ok(())
    }

    /// Items between commas, up to `end`.
    fn until<T>(
        &mut self,
        end: char,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(',') {
                self.require(end)?;
                break;
            }
        }
        Ok(items)
    }

    fn sum(&mut self, depth: usize) -> Result<Node> {
        let mut total = self.term(depth + 1)?;
        while self.take('+') {
            match (&mut total.value, self.term(depth + 1)?.value) {
                (Value::Text(text), Value::Text(more)) => text.push_str(&more),
                (Value::List(items), Value::List(more)) => items.extend(more),
                _ => return Err(total.mistake("`+` joins two strings or two lists")),
            }
        }
        Ok(total)
    }

    fn term(&mut self, depth: usize) -> Result<Node> {
        let line = self.line();
        if depth > MAX_DEPTH || self.work > MAX_WORK {
            return Err(Remark::new(
                line,
                "the file nests too deeply, or makes too many rules",
            ));
        }
        let value = if self.take('[') {
            Value::List(self.until(']', |program| program.sum(depth))?)
        } else if self.take('(') {
            let inner = self.sum(depth)?;
            self.require(')')?;
            inner.value
        } else if let Some(Token {
            word: Word::Text(text),
            ..
        }) = self.peek()
        {
            self.next += 1;
            Value::Text(text.clone())
        } else {
            let name = self.name()?;
            let known = self.variables.get(name).map(|node| node.value.clone());
            known.ok_or_else(|| {
                Remark::new(
                    line,
                    format!("`{name}` is not a variable that has been set"),
                )
            })?
        };
        self.work += size(&value);
        Ok(Node { line, value })
    }
}

fn size(value: &Value) -> usize {
    size_of::<Node>()
        + match value {
            Value::Text(text) => text.len(),
            Value::List(items) => items.iter().map(|item| size(&item.value)).sum(),
            _ => 0,
        }
}
