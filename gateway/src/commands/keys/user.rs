//! `simfed keys user`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use simfed_federation::rights::UserKey;

use super::{KeyFile, write_all};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file for the secret key
    file: PathBuf,
    /// Print the user of a key that exists, and write nothing
    #[arg(long, conflicts_with = "force")]
    show: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Args { file, show, force }: &Args) -> anyhow::Result<()> {
    let key = if *show {
        UserKey::read(file).with_context(|| format!("cannot read {}", file.display()))?
    } else {
        let key = UserKey::generate();
        write_all(&[KeyFile { path: file, text: &key.to_pem(), is_secret: true }], *force)?;
        key
    };
    Ok(writeln!(std::io::stdout(), "{}", key.user())?)
}
