//! A capture that a command reads: opening it, progress and warnings.

mod merge;
mod selection;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simfed_captures::{Datagram, Reader};

pub use self::merge::{Consumer, merge};
pub use self::selection::Selection;
use crate::streams::{is_standard_stream, note};

/// A bar on standard error, if that is a terminal, for the files that are opened with it.
pub fn progress_bar() -> ProgressBar {
    ProgressBar::new(0).with_finish(ProgressFinish::AndClear)
}

/// Moves a progress bar as a file is read.
struct Metered {
    source: Box<dyn Read + Send>,
    /// Short reads keep the bar true for a small file that is replayed slowly.
    step: usize,
    bar: ProgressBar,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.step);
        self.source.read(&mut buffer[..length]).inspect(|&read| self.bar.inc(read as u64))
    }
}

/// A capture that the command line names.
#[derive(Debug)]
pub struct Capture {
    name: String,
    reader: Reader,
    /// It is no regular file, so reading may wait for whoever writes it.
    is_live: bool,
    /// A datagram that has been looked at and is still to be given, and its payload.
    found: Option<Datagram<'static>>,
    found_payload: Vec<u8>,
}

impl Capture {
    /// Opens a file, or standard input for `-`, and adds it to the bar.
    pub fn open(path: &Path, bar: &ProgressBar) -> anyhow::Result<Self> {
        let name = if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() };
        let reader = Self::start(path, bar).with_context(|| format!("cannot read {name}"))?;
        let is_live = is_standard_stream(path) || !path.is_file();
        Ok(Self { name, reader, is_live, found: None, found_payload: Vec::new() })
    }

    fn start(path: &Path, bar: &ProgressBar) -> anyhow::Result<Reader> {
        let (source, size): (Box<dyn Read + Send>, _) = if is_standard_stream(path) {
            (Box::new(io::stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        let (template, step) = match size {
            0 => ("{spinner} {bytes} {msg}", usize::MAX),
            _ => ("{wide_bar} {percent:>3}% of {total_bytes} {msg}", usize::try_from(size / 100 + 1024)?),
        };
        bar.set_style(ProgressStyle::with_template(template)?);
        bar.inc_length(size);
        Ok(Reader::new(Metered { source, step, bar: bar.clone() })?)
    }

    /// The next UDP datagram. `before_waiting` is the moment to flush, since a live pipe may then block.
    #[inline]
    pub fn next(&mut self, before_waiting: &mut dyn FnMut()) -> anyhow::Result<Option<Datagram<'_>>> {
        if let Some(found) = self.found.take() {
            return Ok(Some(Datagram { payload: &self.found_payload, ..found }));
        }
        self.reader.next_datagram_with(before_waiting).with_context(|| format!("cannot read {}", self.name))
    }

    /// Skips to the first datagram of which `find` gives something. That one is still the next.
    pub fn skip_to<T>(&mut self, find: impl Fn(&[u8]) -> Option<T>) -> anyhow::Result<Option<T>> {
        while let Some(datagram) = self.next(&mut || {})? {
            if let Some(found) = find(datagram.payload) {
                (self.found, self.found_payload) =
                    (Some(Datagram { payload: &[], ..datagram }), datagram.payload.to_vec());
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Warns of whatever may have hidden simulation traffic.
    pub fn warn(&self) {
        if let Some(warning) = self.reader.warning() {
            note!("warning: {}: {warning}", self.name);
        }
        let suspect = simfed_captures::Skipped { not_ip: 0, not_udp: 0, ..self.reader.skipped() };
        for (reason, count) in suspect.by_reason().into_iter().filter(|&(_, count)| count > 0) {
            note!("warning: {}: frames skipped as {reason}: {count}", self.name);
        }
    }
}

/// Warns if there were more entities at once than can be remembered.
pub fn warn_of_untracked(pdus: u64) {
    if pdus > 0 {
        note!("warning: too many entities at once; the state in {pdus} PDUs was not remembered");
    }
}
