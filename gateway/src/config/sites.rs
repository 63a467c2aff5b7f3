//! The `[sites]` table.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use simfed_bridges::sites::{Endpoint, Endpoints, Keys, LEAST_BUDGET, Settings};
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::world::NodeId;
use tokio_rustls::rustls::pki_types::UnixTime;
use toml::Spanned;

use super::source::{ConfigError, Place, Source};
use super::values::{Period, Size, one_or_more};
use super::{pem, thin};

const BATCHES: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(500);
const SILENCES: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(600);
/// It must fit one message.
const LONGEST_ACCEPT: usize = 16 << 10;

/// The gateway's links to other sites.
#[derive(Clone, Debug)]
pub struct SitesConfig {
    pub place: Place,
    pub endpoints: Endpoints,
    site: Option<String>,
    settings: Settings,
}

impl SitesConfig {
    /// The settings of the gateway that is this node.
    pub fn settings(&self, node: NodeId) -> Settings {
        Settings { site: self.site.clone().unwrap_or_else(|| node.to_string()), ..self.settings.clone() }
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> ConfigError {
        self.place.error(format!("sites: {cause}"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    site: Option<Spanned<String>>,
    #[serde(default, deserialize_with = "one_or_more")]
    listen: Option<Vec<Endpoint>>,
    #[serde(default, deserialize_with = "one_or_more")]
    connect: Option<Vec<Endpoint>>,
    keys: Option<Spanned<PathBuf>>,
    accept: Option<Spanned<Filter>>,
    forward: Option<Spanned<Filter>>,
    thin: Option<thin::Table>,
    budget: Option<Spanned<Size>>,
    batch: Option<Spanned<Period>>,
    stale_after: Option<Spanned<Period>>,
    timeout: Option<Spanned<Period>>,
}

pub(super) fn check(table: Spanned<Table>, schema: &Schema, source: &Source<'_>) -> Result<SitesConfig, ConfigError> {
    let (place, table, usual) = (source.place(&table), table.into_inner(), Settings::default());
    let period = |key: &str, value: Option<Spanned<Period>>, range: RangeInclusive<Duration>| match value {
        Some(value) if !range.contains(&value.get_ref().0) => {
            let [least, most] = [range.start(), range.end()].map(|&it| humantime::format_duration(it));
            Err(source.place(&value).error(format!("`{key}` must be from {least} to {most}")))
        }
        value => Ok(value.map(|value| value.get_ref().0)),
    };
    if let Some(budget) = table.budget.as_ref().filter(|budget| budget.get_ref().0 < LEAST_BUDGET) {
        return Err(source.place(budget).error("`budget` is in bytes a second, and must be at least 2kB"));
    }
    if let Some(accept) = table.accept.as_ref().filter(|accept| accept.get_ref().to_string().len() > LONGEST_ACCEPT) {
        return Err(source.place(accept).error("`accept` is sent to the other sites, and can be at most 16 KiB long"));
    }
    let stale_after = period("stale_after", table.stale_after, SILENCES)?.unwrap_or(usual.stale_after);
    let settings = Settings {
        accept: source.filter(table.accept, schema)?,
        forward: source.filter(table.forward, schema)?,
        thin: table.thin.map(Into::into),
        budget: table.budget.map(|budget| budget.get_ref().0),
        batch: period("batch", table.batch, BATCHES)?.unwrap_or(usual.batch),
        timeout: period("timeout", table.timeout, stale_after..=3 * *SILENCES.end())?.unwrap_or(3 * stale_after),
        stale_after,
        ..usual
    };
    let (listen, connect) = (table.listen.unwrap_or_default(), table.connect.unwrap_or_default());
    check_endpoints(&listen, &connect, table.keys.is_some()).map_err(|cause| place.error(cause))?;
    let read = |folder: Spanned<PathBuf>| {
        read_keys(&source.folder.join(folder.get_ref())).map_err(|cause| source.place(&folder).error(cause))
    };
    let endpoints = Endpoints { listen, connect, keys: table.keys.map(read).transpose()? };
    let site = table.site.map(|site| source.label("site", site)).transpose()?;
    Ok(SitesConfig { place, endpoints, site, settings })
}

fn check_endpoints(listen: &[Endpoint], connect: &[Endpoint], has_keys: bool) -> Result<(), String> {
    if listen.is_empty() && connect.is_empty() {
        return Err("[sites] needs `listen` or `connect`".into());
    }
    listen.iter().chain(connect).try_for_each(|endpoint| match endpoint.is_tls {
        false if !endpoint.is_loopback() => Err(format!(
            "{endpoint} is not on loopback, so it needs mutual TLS: write tls/ for tcp/, and give `keys` a folder from `simfed keys site`"
        )),
        true if !has_keys => Err(format!("{endpoint} needs `keys`: a folder from `simfed keys site`")),
        _ => Ok(()),
    })
}

/// Checks what every other gateway will, since all that this one would learn is that no link comes up.
fn read_keys(folder: &Path) -> Result<Keys, String> {
    let [authority_path, certificate_path, key_path] =
        &["ca.pem", "site.pem", "site.key"].map(|file| folder.join(file));
    let unreadable = |cause: String| format!("cannot use {cause}");
    let unusable = |path: &Path, cause: &dyn std::fmt::Display| format!("cannot use {}: {cause}", path.display());
    let keys = Keys {
        authorities: pem::certificates(authority_path).map_err(unreadable)?,
        chain: pem::certificates(certificate_path).map_err(unreadable)?,
        private_key: pem::private_key(key_path).map_err(unreadable)?.into(),
    };
    if !keys.is_pair() {
        return Err(unusable(key_path, &"it is not the key of site.pem"));
    }
    let verifier = keys.verifier().map_err(|error| unusable(authority_path, &error))?;
    let verdict = verifier.verify_client_cert(&keys.chain[0], &keys.chain[1..], UnixTime::now());
    verdict.map_err(|error| unusable(certificate_path, &format!("ca.pem does not vouch for it ({error})")))?;
    Ok(keys)
}
