//! What the commands that read captures share: opening one, progress, warnings and the choice of a part.

mod merge;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simfed_captures::{Announcements, Datagram, Reader, Span};
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::time::parse_duration;

pub use self::merge::{Consumer, merge};

/// Standard output without the standard library's buffering by lines.
pub fn standard_output() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

/// Whether a path on the command line stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Tells the user something beside the result. A closed standard error is no reason to stop.
macro_rules! note {
    ($($format:tt)*) => {{
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), $($format)*);
    }};
}
pub(crate) use note;

/// The part of a capture to use.
#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Keep only the PDUs and records of which this is true, such as 'domain == "air"'
    #[arg(long, value_name = "EXPR")]
    filter: Option<Filter>,
    /// Begin this long after the first simulation datagram, such as 90s or 1h5m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    start: Option<Duration>,
    /// Stop this long after the first simulation datagram
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    end: Option<Duration>,
}

impl Selection {
    pub fn span(&self) -> anyhow::Result<Span> {
        let span = Span { start: self.start.unwrap_or_default(), end: self.end };
        ensure!(
            !span.has_ended(span.start),
            "--end must be later than --start; both count from the first simulation datagram"
        );
        Ok(span)
    }

    /// The filter, if its names are built in or are among the classes that the files announce.
    pub fn filter(&self, files: &[PathBuf]) -> anyhow::Result<Option<Filter>> {
        let Some(filter) = &self.filter else { return Ok(None) };
        let Err(mut fault) = filter.check(&Schema::builtin()) else { return Ok(Some(filter.clone())) };
        if files.iter().any(|file| is_stream(file)) {
            note!("warning: unless the capture announces it, --filter names what does not exist: {fault}");
            return Ok(Some(filter.clone()));
        }
        let mut announced = Announcements::default();
        for file in files {
            let mut capture = Capture::open(file, &ProgressBar::hidden())?;
            while let Some(datagram) = capture.next(&mut || {})? {
                announced.add(datagram.payload);
            }
        }
        for schema in announced.schemas() {
            match filter.check(schema) {
                Ok(()) => return Ok(Some(filter.clone())),
                Err(nearer) => fault = nearer,
            }
        }
        Err(fault).context("invalid --filter")
    }
}

/// Whether a capture can be read only once.
pub fn is_stream(path: &Path) -> bool {
    is_standard_stream(path) || path.metadata().is_ok_and(|file| !file.is_file())
}

pub fn parse_period(text: &str) -> anyhow::Result<Duration> {
    let period = parse_duration(text).map_err(anyhow::Error::msg)?;
    ensure!(!period.is_zero(), "it must be longer than zero");
    Ok(period)
}

pub fn parse_size(text: &str) -> anyhow::Result<u64> {
    let size = parse_size::parse_size(text).ok().filter(|&size| size >= 1000);
    size.context("a size is at least 1kB, and is written as in 500MB or 2GiB")
}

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
