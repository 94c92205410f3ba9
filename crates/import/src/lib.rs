//! Reads other tools' permission files into holdpoint's rules.
