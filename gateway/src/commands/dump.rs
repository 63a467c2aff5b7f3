//! `simfed dump`: a line of JSON for each PDU or native record.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressBar;
use simfed_captures::{Datagram, Dumper, Protocol};

use crate::capture::{Capture, Consumer, Selection, merge, progress_bar, warn_of_untracked};
use crate::names::NameSource;
use crate::streams::standard_output;

/// As much as a pipe holds.
const WRITE_BYTES: usize = 64 << 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pcap or pcapng capture, which may be gzipped, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    names: NameSource,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (span, names) = (args.selection.span()?, args.names.load()?);
    let filter = args.selection.filter(std::slice::from_ref(&args.file))?;
    let out = standard_output()?;
    // Lines that reach the terminal, as they may through a pipe too, would tear the bar.
    let bar = if out.metadata()?.is_file() { progress_bar() } else { ProgressBar::hidden() };
    let mut captures = [Capture::open(&args.file, &bar)?];
    let mut lines = Lines { dumper: Dumper::new(filter, &names), out };
    let merged = merge(&mut captures, span, &mut lines);
    lines.pause()?;
    bar.finish_and_clear();
    merged?;
    captures[0].warn();
    warn_of_untracked(lines.dumper.untracked());
    Ok(ExitCode::SUCCESS)
}

struct Lines<'a> {
    dumper: Dumper<'a>,
    out: File,
}

impl Consumer for Lines<'_> {
    fn skip(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) {
        match protocol {
            Protocol::Dis => self.dumper.skip(datagram),
            Protocol::Native => self.dumper.skip_native(datagram, position),
        }
    }

    fn take(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) -> io::Result<()> {
        match protocol {
            Protocol::Dis => self.dumper.dump(datagram),
            Protocol::Native => self.dumper.dump_native(datagram, position),
        }
        if self.dumper.lines().len() >= WRITE_BYTES { self.pause() } else { Ok(()) }
    }

    fn pause(&mut self) -> io::Result<()> {
        let written = self.out.write_all(self.dumper.lines());
        self.dumper.lines().clear();
        written
    }
}
