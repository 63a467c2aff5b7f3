//! `simfed inspect`: what a capture holds.

pub(super) mod native;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Serialize, Serializer};
use simfed_captures::{Reader, Report, Skipped, Survey, TypeReport};
use simfed_pdus::names::Names;

use crate::capture::{Capture, progress_bar};
use crate::names::NameSource;
use crate::streams::standard_output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pcap or pcapng capture, which may be gzipped, or - for standard input
    file: PathBuf,
    /// Print one JSON object, with every sender, entity and object
    #[arg(long)]
    json: bool,
    /// List every sender, entity type, entity, node and object, not only the first 25 of each
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    names: NameSource,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let names = args.names.load()?;
    let bar = progress_bar();
    let mut capture = Capture::open(&args.file, &bar)?;
    let mut survey = Survey::default();
    while let Some(datagram) = capture.next(&mut || {})? {
        survey.add(&datagram);
    }
    bar.finish_and_clear();

    let mut out = BufWriter::new(standard_output()?);
    if args.json {
        write_json(&mut out, &survey, capture.reader(), &names)?;
    } else {
        text::write(&mut out, &survey, capture.reader(), &names, if args.all { usize::MAX } else { 25 })?;
    }
    out.flush()?;
    capture.warn();
    Ok(ExitCode::SUCCESS)
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: Report,
    start: Option<String>,
    frames: u64,
    skipped: Skipped,
    warning: Option<String>,
    entity_types: Vec<NamedType>,
    #[serde(serialize_with = "entities")]
    entity_list: &'a Survey,
    #[serde(serialize_with = "objects", skip_serializing_if = "Option::is_none")]
    object_list: Option<&'a Survey>,
}

#[derive(Serialize)]
struct NamedType {
    #[serde(flatten)]
    report: TypeReport,
    name: String,
}

fn entities<S: Serializer>(survey: &Survey, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(survey.entities())
}

fn objects<S: Serializer>(survey: &Option<&Survey>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(survey.iter().flat_map(|survey| survey.objects()))
}

fn write_json(out: &mut impl Write, survey: &Survey, reader: &Reader, names: &Names) -> io::Result<()> {
    let report = survey.report();
    let named = |report: TypeReport| NamedType { report, name: format!("{:#}", names.entity_type(report.entity_type)) };
    let json = Json {
        start: report.start.map(|start| humantime::format_rfc3339_nanos(start.into()).to_string()),
        object_list: report.native.is_some().then_some(survey),
        report,
        frames: reader.frames(),
        skipped: reader.skipped(),
        warning: reader.warning().map(ToString::to_string),
        entity_types: survey.entity_types().into_iter().map(named).collect(),
        entity_list: survey,
    };
    serde_json::to_writer(&mut *out, &json)?;
    writeln!(out)
}
