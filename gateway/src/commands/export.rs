//! `simfed export`: trims, filters and merges captures, into a capture or into tracks.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use simfed_captures::{Datagram, Format, NativeSelector, Protocol, Selector, TrackFormat, TrackWriter, Writer};
use simfed_federation::time::Time;

use crate::capture::{Capture, Consumer, Selection, merge, progress_bar, warn_of_untracked};
use crate::names::NameSource;
use crate::output;
use crate::streams::{is_standard_stream, note, standard_output};

const WRITE_BYTES: usize = 128 << 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// pcap or pcapng captures, which may be gzipped, or - for standard input. Several are merged by time
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What to write [default: by the extension of OUT]
    #[arg(long)]
    format: Option<Kind>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    names: NameSource,
    /// Overwrite OUT if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Kind {
    Pcap,
    Pcapng,
    Csv,
    Kml,
    Acmi,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let by_extension = || Kind::from_str(args.output.extension()?.to_str()?, true).ok();
    let kind = args.format.or_else(by_extension).with_context(|| {
        format!(
            "{} does not end in .pcap, .pcapng, .csv, .kml or .acmi; rename it or give --format",
            args.output.display()
        )
    })?;
    ensure!(
        args.files.iter().filter(|file| is_standard_stream(file)).count() < 2,
        "standard input can be read only once"
    );
    let (span, names) = (args.selection.span()?, args.names.load()?);
    let filter = args.selection.filter(&args.files)?;
    let bar = progress_bar();
    let mut captures = args.files.iter().map(|file| Capture::open(file, &bar)).collect::<Result<Vec<_>, _>>()?;
    let out = create(&args, kind)?;

    let exported = match kind {
        Kind::Pcap | Kind::Pcapng => {
            let format = if kind == Kind::Pcap { Format::Pcap } else { Format::Pcapng };
            let writer = Writer::new(BufWriter::with_capacity(WRITE_BYTES, out), format)?;
            let (selector, native) = (Selector::new(filter.clone()), NativeSelector::new(filter));
            let mut excerpt = Excerpt { writer, selector, native, buffer: Vec::new(), datagrams: 0 };
            merge(&mut captures, span, &mut excerpt).and_then(|()| {
                excerpt.writer.flush()?;
                Ok((excerpt.datagrams, "datagrams", excerpt.selector.untracked()))
            })
        }
        Kind::Csv | Kind::Kml | Kind::Acmi => {
            let format = match kind {
                Kind::Csv => TrackFormat::Csv,
                Kind::Kml => TrackFormat::Kml,
                _ => TrackFormat::Acmi,
            };
            let mut tracks = TrackWriter::new(out, format, filter, &names);
            merge(&mut captures, span, &mut tracks).and_then(|()| {
                let untracked = tracks.untracked();
                Ok((tracks.finish()?, "entity updates", untracked))
            })
        }
    };
    bar.finish_and_clear();
    let name = if is_standard_stream(&args.output) { "standard output".into() } else { args.output.to_string_lossy() };
    let (count, things, untracked) = exported.with_context(|| format!("{name} is incomplete"))?;
    captures.iter().for_each(Capture::warn);
    warn_of_untracked(untracked);
    note!("wrote {count} {things} to {name}");
    Ok(ExitCode::SUCCESS)
}

fn create(args: &Args, kind: Kind) -> anyhow::Result<File> {
    if is_standard_stream(&args.output) {
        let out = standard_output()?;
        ensure!(
            !(matches!(kind, Kind::Pcap | Kind::Pcapng) && out.is_terminal()),
            "a capture is not text; pipe it or name a file"
        );
        return Ok(out);
    }
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let mut inputs =
        args.files.iter().map(|file| if is_standard_stream(file) { Path::new("/dev/stdin") } else { file });
    if let Some(output) = identity(&args.output)
        && inputs.any(|input| identity(input) == Some(output))
    {
        bail!("{} is also an input; write to another file", args.output.display());
    }
    output::create(&args.output, args.force)
}

/// Copies the PDUs that the filter keeps into another capture.
struct Excerpt {
    writer: Writer<BufWriter<File>>,
    selector: Selector,
    native: NativeSelector,
    buffer: Vec<u8>,
    datagrams: u64,
}

impl Consumer for Excerpt {
    fn skip(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) {
        match protocol {
            Protocol::Dis => self.selector.learn(datagram.payload, Time::ZERO + position),
            Protocol::Native => _ = self.native.accepts(datagram.payload, position),
        }
    }

    fn take(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) -> io::Result<()> {
        let kept = match protocol {
            Protocol::Dis => self.selector.trim(datagram.payload, Time::ZERO + position, &mut self.buffer),
            Protocol::Native => self.native.accepts(datagram.payload, position).then_some(datagram.payload),
        };
        if let Some(payload) = kept {
            self.writer.write(&Datagram { payload, ..*datagram })?;
            self.datagrams += 1;
        }
        Ok(())
    }

    fn pause(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Consumer for TrackWriter<'_, File> {
    fn skip(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) {
        match protocol {
            Protocol::Dis => self.learn(datagram, position),
            Protocol::Native => self.learn_native(datagram, position),
        }
    }

    fn take(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) -> io::Result<()> {
        match protocol {
            Protocol::Dis => self.write(datagram, position),
            Protocol::Native => self.write_native(datagram, position),
        }
    }

    fn prefetch<'a>(&mut self, datagrams: impl Iterator<Item = &'a [u8]>) {
        TrackWriter::prefetch(self, datagrams);
    }

    fn pause(&mut self) -> io::Result<()> {
        self.flush()
    }
}
