//! The `--siso` option of the commands that show names.

use std::path::{Path, PathBuf};

use anyhow::Context;
use simfed_federation::text::read_bytes;
use simfed_pdus::names::Names;

/// Several times the size of SISO's own file.
const LONGEST_FILE: usize = 128 << 20;

/// Where the names of enumerations and entity types come from.
#[derive(Debug, clap::Args)]
pub struct NameSource {
    /// A newer or private SISO-REF-010 XML file, whose names are laid over the built-in ones
    #[arg(long, value_name = "FILE")]
    siso: Option<PathBuf>,
}

impl NameSource {
    pub fn load(&self) -> anyhow::Result<Names> {
        self.siso.as_deref().map_or_else(|| Ok(Names::default()), read)
    }
}

pub fn read(path: &Path) -> anyhow::Result<Names> {
    let read = || anyhow::Ok(Names::with_xml(&read_bytes(path, LONGEST_FILE)?)?);
    read().with_context(|| format!("cannot read the names in {}", path.display()))
}
