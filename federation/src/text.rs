//! Whole files, text as people save it, and text for terminals.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde::de::{Deserialize, Deserializer, IntoDeserializer};

/// The most bytes in a configuration, a key, a token or a certificate.
pub const LONGEST_TEXT: usize = 8 << 20;

/// Reads and [decodes](decode) a file of at most [`LONGEST_TEXT`] bytes. Lines end in `\n` alone.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(decode(&read_bytes(path, LONGEST_TEXT)?)?.replace("\r\n", "\n"))
}

/// Takes UTF-8, or UTF-16 with its byte-order mark, as PowerShell writes.
///
/// The error for any other encoding names the line, but never repeats the text, which may be a secret.
pub fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark is often valid UTF-8, with a zero for every other byte.
    let fault = if is_damaged { text.find(['\0', char::REPLACEMENT_CHARACTER]) } else { text.find('\0') };
    let Some(fault) = fault else { return Ok(text) };
    let line = 1 + text[..fault].matches('\n').count();
    Err(io::Error::new(ErrorKind::InvalidData, format!("line {line} is not UTF-8 text; save it as UTF-8")))
}

/// Reads a file, unless it has more than `most` bytes.
pub fn read_bytes(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > most as u64 { Err(too_long(most)) } else { read_at_most(file, most) }
}

/// The same for a source of unknown length, which is read only just past the limit.
pub fn read_at_most(source: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most { Err(too_long(most)) } else { Ok(bytes) }
}

fn too_long(most: usize) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is longer than {most} bytes"))
}

/// Text from the network or from a file, made safe for a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// For `#[serde(deserialize_with)]`: an enumeration whose names are in lower case, in whatever case it was typed.
pub fn in_any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(String::deserialize(deserializer)?.to_ascii_lowercase().into_deserializer())
}
