//! The backslash escapes of `$'…'`.

/// The value of the text between `$'` and `'`. None if it isn't plain text.
pub(super) fn decode(text: &str) -> Option<String> {
    let mut value = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        value.push_str(before);
        let mut chars = after.chars();
        let escape = chars.next()?;
        let (c, tail) = match escape {
            'x' => number(chars.as_str(), 16, 2).filter(|(c, _)| c.is_ascii())?,
            'u' => number(chars.as_str(), 16, 4)?,
            'U' => number(chars.as_str(), 16, 8)?,
            '0'..='7' => number(after, 8, 3).filter(|(c, _)| c.is_ascii())?,
            'c' => return None,
            _ => (letter(escape, &mut value), chars.as_str()),
        };
        value.push(c);
        rest = tail;
    }
    value.push_str(rest);
    Some(value)
}

fn letter(escape: char, value: &mut String) -> char {
    match escape {
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        '\\' | '\'' | '"' | '?' => escape,
        _ => {
            value.push('\\');
            escape
        }
    }
}

/// Reads up to `most` digits as a character. A NUL would cut the word short, so it is refused.
fn number(text: &str, radix: u32, most: usize) -> Option<(char, &str)> {
    let digits = text.chars().take(most).take_while(|c| c.is_digit(radix));
    let (digits, rest) = text.split_at_checked(digits.count())?;
    let code = u32::from_str_radix(digits, radix).ok()?;
    Some((char::from_u32(code).filter(|c| *c != '\0')?, rest))
}
