//! The options that choose a part of a capture.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use simfed_captures::{Announcements, Span};
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::time::parse_duration;

use super::Capture;
use crate::streams::{is_stream, note};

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
