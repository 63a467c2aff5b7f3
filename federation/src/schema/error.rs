//! Why a module or a value was refused.

use std::fmt::{self, Display};

use crate::text::printable;

/// Why XML is not a FOM module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct XmlError {
    /// From 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// Why modules were not merged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    /// Two definitions of one thing disagree.
    #[error("module {module:?} conflicts over {item}: {cause}")]
    Conflict {
        /// The module that brought the second definition.
        module: String,
        /// The attribute, data type or dimension.
        item: String,
        /// How the two differ.
        cause: String,
    },
    /// A definition is wrong in itself, or refers to something that no module defines.
    #[error("{item}: {cause}")]
    Invalid {
        /// The class, attribute or data type.
        item: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Two names have one id.
    #[error("the names {0} and {1} have the same id; rename one")]
    Collision(String, String),
    /// The schema would pass one of its [limits](super::limits).
    #[error("a schema holds at most {limit} {what}")]
    TooLarge {
        /// What there is too much of.
        what: &'static str,
        /// The most allowed.
        limit: usize,
    },
}

impl MergeError {
    pub(super) fn invalid(item: impl Display, cause: impl Display) -> Self {
        Self::Invalid { item: item.to_string(), cause: cause.to_string() }
    }
}

/// Why a value could not be decoded or encoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ValueError {
    /// Where, from the attribute down: `ArticulatedParametersArray[1].PartAttachedTo`.
    pub path: String,
    /// What is wrong there.
    pub cause: String,
}

impl ValueError {
    #[cold]
    pub(crate) fn new(cause: impl Display) -> Self {
        Self { path: String::new(), cause: cause.to_string() }
    }

    pub(crate) fn expected(what: impl Display, found: &serde_json::Value) -> Self {
        Self::new(format!("expected {what}, found {}", excerpt(&found.to_string())))
    }

    #[cold]
    pub(crate) fn in_field(mut self, name: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{name}{dot}{}", self.path);
        self
    }

    pub(super) fn in_element(self, index: usize) -> Self {
        self.in_field(&format!("[{index}]"))
    }
}

impl Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_empty() { f.write_str(&self.cause) } else { write!(f, "{}: {}", self.path, self.cause) }
    }
}

/// Someone else's text made fit for a message: short, and with no control characters.
pub(super) fn excerpt(text: &str) -> String {
    shortened(text, 120)
}

/// The same for a whole message that may quote any of its input, as serde's do. Its end says where, so that stays.
#[cfg(feature = "store")]
pub(crate) fn abridged(message: &str) -> String {
    let (start, end) = message.split_at(message.floor_char_boundary(message.len().saturating_sub(100)));
    shortened(start, 800) + &excerpt(end)
}

fn shortened(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}

/// The first few of the valid names, for a message.
pub(crate) fn choices<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let mut shown: Vec<_> = names.by_ref().take(16).collect();
    shown.extend(names.next().map(|_| "..."));
    shown.join(", ")
}
