//! Text files as people save them.

use std::io;
use std::path::Path;

/// Reads a file of UTF-8, or of UTF-16 with its byte-order mark, as PowerShell writes. Lines end in `\n` alone.
///
/// The error for any other encoding names the line, but never repeats the text, which may be a secret.
pub fn read(path: &Path) -> io::Result<String> {
    let bytes = std::fs::read(path)?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    // UTF-16 without its mark is often valid UTF-8, with a zero for every other byte.
    match text.find(|it| it == '\0' || is_damaged && it == char::REPLACEMENT_CHARACTER) {
        None => Ok(text.replace("\r\n", "\n")),
        Some(fault) => {
            let line = 1 + text[..fault].matches('\n').count();
            Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8 text; save it as UTF-8")))
        }
    }
}
