//! Breaks a line into rows for a display that would otherwise cut it. No character is lost.

use unicode_width::UnicodeWidthChar;

use crate::present::{Line, Span, Style};

/// The rows of `spans`, each at most `width` columns wide and ending after a space if it can.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Line> {
    let (mut rows, mut row, mut used) = (Vec::new(), Line::new(), 0);
    for span in spans {
        for word in span.text.split_inclusive(' ') {
            let word_width = columns(word);
            for (index, character) in word.chars().enumerate() {
                let is_kept_whole = index == 0 && word_width <= width;
                let needed = if is_kept_whole {
                    word_width
                } else {
                    columns_of(character)
                };
                if used > 0 && used + needed > width {
                    rows.push(std::mem::take(&mut row));
                    used = 0;
                }
                used += columns_of(character);
                match row.last_mut() {
                    Some(last) if last.style == span.style => last.text.push(character),
                    _ => row.push(Span {
                        text: character.to_string(),
                        style: span.style,
                    }),
                }
            }
        }
    }
    rows.push(row);
    rows
}

/// As [`wrap`], for text without styles.
pub fn rows(text: &str, width: usize) -> Vec<String> {
    let text_of = |row: Line| row.into_iter().map(|span| span.text).collect();
    wrap(&line(Style::Plain, text), width)
        .into_iter()
        .map(text_of)
        .collect()
}

/// A line in one style. `text` must be safe to display.
pub fn line(style: Style, text: &str) -> Line {
    vec![Span {
        text: text.to_owned(),
        style,
    }]
}

/// The most columns that `text` can take.
pub fn columns(text: &str) -> usize {
    text.chars().map(columns_of).sum()
}

/// Displays disagree on which marks combine, so each is given room.
fn columns_of(character: char) -> usize {
    character.width().unwrap_or(1).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_whole_unless_they_are_too_long() {
        assert_eq!(rows("git push origin", 10), ["git push ", "origin"]);
        assert_eq!(rows("rm abcdefghijkl", 10), ["rm abcdefg", "hijkl"]);
        assert_eq!(rows("日本語です", 5), ["日本", "語で", "す"]);
        assert_eq!(rows("", 5), [""]);
    }

    #[test]
    fn every_character_lands_in_a_row_that_fits() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let pick = |_| random.choice(['a', ' ', '日', '\u{301}', '🙂']).unwrap();
            let text: String = (0..60).map(pick).collect();
            let width = random.usize(2..20);
            let rows = rows(&text, width);
            assert_eq!(rows.concat(), text);
            assert!(
                rows.iter().all(|row| columns(row) <= width),
                "{rows:?} in {width}"
            );
        }
    }
}
