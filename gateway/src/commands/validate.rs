//! `simfed validate`: checks a configuration as `run` would, without taking its ports or sending anything.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use crate::config::{Config, DisConfig, FederationConfig, HlaConfig, HttpConfig};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The configuration file
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(&args.config)?;
    config.dis.iter().try_for_each(DisConfig::check_addresses)?;
    config.federation.iter().try_for_each(FederationConfig::check_addresses)?;
    config.hla.iter().try_for_each(HlaConfig::check_addresses)?;
    config.http.iter().try_for_each(HttpConfig::check_address)?;
    config.store.iter().try_for_each(crate::config::StoreConfig::check_path)?;
    if let Some(folder) = config.record.as_ref().and_then(|record| record.path.parent()) {
        let exists = folder.as_os_str().is_empty() || folder.is_dir();
        ensure!(exists, "{}: [record]: there is no folder {}", args.config.display(), folder.display());
    }
    let bridges: Vec<_> = config.dis.iter().map(|bridge| bridge.settings.name.as_str()).collect();
    let bridges = if bridges.is_empty() { "none".into() } else { bridges.join(", ") };
    let http = config.http.map_or("off".into(), |http| http.listen.to_string());
    let federation = config.federation.map(|it| format!("; federation: {}", it.addresses.group)).unwrap_or_default();
    let hla: String = config.hla.iter().flat_map(|hla| &hla.listen).map(|it| format!("; HLA: {it}")).collect();
    writeln!(io::stdout(), "valid: world {:?}; DIS bridges: {bridges}; HTTP: {http}{federation}{hla}", config.name)?;
    Ok(ExitCode::SUCCESS)
}
