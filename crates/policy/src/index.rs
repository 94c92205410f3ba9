//! Finds the few patterns that could match a subject, so that cost doesn't grow with their number.
//!
//! A subject is cut into tokens: words, path segments, a host. Each pattern names some text that a
//! token must be, start with or end with, and is filed under the rarest of those.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

use crate::pattern::{Target, glob};

/// Text that a token must hold. Letter case and the kind of punctuation are ignored, and a
/// collision only adds a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    part: Part,
    hash: u64,
}

/// Which bytes of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Whole,
    First(usize),
    Last(usize),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    filed: ByHash<Vec<usize>>,
    parts: Vec<Part>,
    /// Patterns without any key, which are always candidates.
    unfiled: Vec<usize>,
}

type ByHash<T> = HashMap<u64, T, BuildHasherDefault<Prehashed>>;

impl Key {
    pub fn whole(text: &str) -> Self {
        Self::new(Part::Whole, glob::fold(text).as_bytes())
    }

    /// The keys of whatever `glob` matches: its literal start and end, or all of it.
    pub fn of_glob(glob: &str) -> Vec<Self> {
        let glob = glob::fold(glob);
        let mut literals = glob.split(glob::SPECIAL);
        let first = literals.next().unwrap_or_default();
        let ends = match literals.next_back() {
            None => vec![(Part::Whole, first)],
            Some(last) => vec![
                (Part::First(first.len()), first),
                (Part::Last(last.len()), last),
            ],
        };
        let ends = ends.into_iter().filter(|(_, text)| !text.is_empty());
        ends.map(|(part, text)| Self::new(part, text.as_bytes()))
            .collect()
    }

    /// FNV-1a, which is quick on short texts.
    fn new(part: Part, bytes: &[u8]) -> Self {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let seed = match part {
            Part::Whole => 0,
            Part::First(_) => 1,
            Part::Last(_) => 2,
        };
        let loosen = |&byte| {
            if byte == b'-' || byte == b'.' {
                b'_'
            } else {
                byte
            }
        };
        let start = mix(0xcbf2_9ce4_8422_2325, seed);
        let hash = bytes.iter().map(loosen).fold(start, mix);
        Self { part, hash }
    }
}

impl Part {
    fn of(self, token: &[u8]) -> Option<&[u8]> {
        match self {
            Self::Whole => Some(token),
            Self::First(length) => token.get(..length),
            Self::Last(length) => token.get(token.len().checked_sub(length)?..),
        }
    }
}

impl Index {
    /// Files each pattern, by its position, under one of its keys.
    pub fn new(keys_of_patterns: impl Iterator<Item = Vec<Key>>) -> Self {
        let keys_of_patterns: Vec<Vec<Key>> = keys_of_patterns.collect();
        let mut uses = ByHash::<usize>::default();
        for key in keys_of_patterns.iter().flatten() {
            *uses.entry(key.hash).or_default() += 1;
        }
        let mut index = Self::default();
        let mut parts = BTreeSet::new();
        for (position, keys) in keys_of_patterns.iter().enumerate() {
            let rarest = keys
                .iter()
                .min_by_key(|key| (uses.get(&key.hash), key.part));
            match rarest {
                Some(key) => {
                    parts.insert(key.part);
                    index.filed.entry(key.hash).or_default().push(position);
                }
                None => index.unfiled.push(position),
            }
        }
        index.parts = parts.into_iter().collect();
        index
    }

    /// The positions of the patterns that could match, in order.
    pub fn candidates(&self, target: Target<'_>) -> Vec<usize> {
        let mut found = self.unfiled.clone();
        if self.filed.is_empty() {
            return found;
        }
        let mut hits = Vec::new();
        target.tokens(|token| {
            let token = glob::fold(token);
            for &part in &self.parts {
                let key = part.of(token.as_bytes()).map(|text| Key::new(part, text));
                hits.extend(key.and_then(|key| self.filed.get_key_value(&key.hash)));
            }
        });
        hits.sort_unstable_by_key(|(hash, _)| *hash);
        hits.dedup_by_key(|(hash, _)| *hash);
        found.extend(hits.into_iter().flat_map(|(_, positions)| positions));
        found.sort_unstable();
        found
    }
}

/// Passes on a key that is a hash already.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn finish(&self) -> u64 {
        // The table picks a bucket by the low bits, which FNV mixes least.
        self.0 ^ (self.0 >> 32)
    }

    fn write(&mut self, bytes: &[u8]) {
        let shift_in = |hash: u64, byte: &u8| hash.rotate_left(8) ^ u64::from(*byte);
        self.0 = bytes.iter().fold(self.0, shift_in);
    }
}
