//! `simfed keys`: makes the keys and certificates that gateways and their users prove themselves with.

mod certificates;
mod user;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Make the certificate authority that an exercise's sites trust
    #[command(after_help = super::examples::KEYS_CA)]
    Ca(certificates::AuthorityArgs),
    /// Make a site's key and certificate, in a folder to copy to its gateways
    #[command(after_help = super::examples::KEYS_SITE)]
    Site(certificates::SiteArgs),
    /// Make a user's key, for rights and for signing codelets, and print the user
    #[command(after_help = super::examples::KEYS_USER)]
    User(user::Args),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.kind {
        Kind::Ca(args) => certificates::make_authority(&args)?,
        Kind::Site(args) => certificates::make_site(&args)?,
        Kind::User(args) => user::run(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A file of PEM text that is to be written.
#[derive(Clone, Copy, Debug)]
struct KeyFile<'a> {
    path: &'a Path,
    text: &'a str,
    /// Only its owner may read it.
    is_secret: bool,
}

/// Writes files that belong together, and their folders. If one is in the way, none is written.
fn write_all(files: &[KeyFile<'_>], force: bool) -> anyhow::Result<()> {
    files.iter().try_for_each(|file| crate::output::check_free(file.path, force))?;
    files.iter().try_for_each(|file| write(file).with_context(|| format!("cannot write {}", file.path.display())))
}

fn write(file: &KeyFile<'_>) -> std::io::Result<()> {
    file.path.parent().map(fs::create_dir_all).transpose()?;
    // A file that was there would keep its permissions, and a link would lead the secret elsewhere.
    if file.path.symlink_metadata().is_ok() {
        fs::remove_file(file.path)?;
    }
    let mut options = OpenOptions::new();
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.is_secret { 0o600 } else { 0o644 });
    let mut written = options.write(true).create_new(true).open(file.path)?;
    written.write_all(file.text.as_bytes())?;
    written.sync_all()
}
