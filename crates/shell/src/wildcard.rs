//! Matching one name or word against a pattern with wildcards.

/// One step of a pattern.
#[derive(Clone, Debug, PartialEq)]
enum Step {
    Char(char),
    AnyChar,
    AnyText,
    Set {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

/// A pattern for one name or word. Its wildcards match `/` too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Wildcard(Vec<Step>);

/// Whether `text` matches the glob `pattern`: `*`, `?`, `[a-z]`, `[!x]` and `\` escapes. Neither
/// `/` nor a leading dot is special.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let is_literal = |part: &str| !part.contains(['*', '?', '[', '\\']);
    // The usual shapes need no compiling.
    match pattern.split_once('*') {
        None if is_literal(pattern) => pattern == text,
        Some((start, end)) if is_literal(start) && is_literal(end) => {
            let rest = text.strip_prefix(start);
            rest.is_some_and(|rest| rest.ends_with(end))
        }
        _ => Wildcard::glob(pattern).matches(text),
    }
}

impl Wildcard {
    /// Reads a shell glob: `*`, `?`, `[…]` and `\`. A named class matches any character, so the
    /// result may match more than the shell would, but never less.
    pub(crate) fn glob(pattern: &str) -> Self {
        let mut compiled = Self::default();
        let mut chars = pattern.chars();
        let mut may_close = true;
        while let Some(c) = chars.next() {
            match c {
                '\\' => compiled.push(chars.next().unwrap_or('\\'), false),
                '[' if may_close => match set(chars.as_str()) {
                    Some((step, rest)) => {
                        compiled.0.push(step);
                        chars = rest.chars();
                    }
                    None => {
                        may_close = false;
                        compiled.push(c, false);
                    }
                },
                _ => compiled.push(c, true),
            }
        }
        compiled
    }

    /// Appends a character, which is a wildcard only if `active`.
    pub(crate) fn push(&mut self, c: char, active: bool) {
        if active && c == '*' && self.0.last() == Some(&Step::AnyText) {
            return;
        }
        self.0.push(match c {
            '*' if active => Step::AnyText,
            '?' if active => Step::AnyChar,
            _ => Step::Char(c),
        });
    }

    /// The characters before the first wildcard.
    pub(crate) fn literal_prefix(&self) -> impl Iterator<Item = char> {
        self.0.iter().map_while(|step| match step {
            Step::Char(c) => Some(*c),
            _ => None,
        })
    }

    /// The pattern without its first `count` characters.
    pub(crate) fn after(&self, count: usize) -> Self {
        Self(self.0.iter().skip(count).cloned().collect())
    }

    pub(crate) fn literal_count(&self) -> usize {
        let is_literal = |step: &&Step| matches!(step, Step::Char(_));
        self.0.iter().filter(is_literal).count()
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.literal_count() == self.0.len()
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let (mut steps, mut chars) = (self.0.iter(), text.chars());
        // Only the last `*` ever needs to take more.
        let mut retry = None;
        loop {
            let fits = match steps.next() {
                Some(Step::AnyText) if steps.len() == 0 => return true,
                Some(Step::AnyText) => {
                    retry = Some((steps.clone(), chars.clone()));
                    true
                }
                Some(step) => chars.next().is_some_and(|c| step.takes(c)),
                None if chars.as_str().is_empty() => return true,
                None => false,
            };
            if !fits {
                let Some((after_star, taken)) = &mut retry else {
                    return false;
                };
                if taken.next().is_none() {
                    return false;
                }
                (steps, chars) = (after_star.clone(), taken.clone());
            }
        }
    }
}

impl Step {
    fn takes(&self, c: char) -> bool {
        match self {
            Self::Char(own) => *own == c,
            Self::AnyChar | Self::AnyText => true,
            Self::Set { negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *negated
            }
        }
    }
}

/// Reads what follows a `[`, and returns the text after its `]`.
fn set(text: &str) -> Option<(Step, &str)> {
    let body = text.strip_prefix(['!', '^']);
    let negated = body.is_some();
    let mut chars = body.unwrap_or(text).chars();
    let mut ranges: Vec<(char, char)> = Vec::new();
    let mut has_class = false;
    loop {
        let mut c = chars.next()?;
        let rest = chars.as_str();
        match c {
            ']' if has_class => return Some((Step::AnyChar, rest)),
            ']' if !ranges.is_empty() => return Some((Step::Set { negated, ranges }, rest)),
            '[' if rest.starts_with([':', '=', '.']) => {
                chars = rest.split_once(']')?.1.chars();
                has_class = true;
                continue;
            }
            '-' if !rest.starts_with(']') && !ranges.is_empty() => {
                let high = chars.next()?;
                let high = if high == '\\' { chars.next()? } else { high };
                let low = ranges.last()?.0;
                ranges.extend([(low, high), (high, high)]);
                continue;
            }
            '\\' => c = chars.next()?,
            _ => {}
        }
        ranges.push((c, c));
    }
}
