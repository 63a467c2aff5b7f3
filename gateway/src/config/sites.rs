//! The `[sites]` table.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use simfed_bridges::sites::{Endpoint, Endpoints, LEAST_BUDGET, Settings};
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::world::NodeId;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{RootCertStore, crypto};
use toml::Spanned;

use super::source::{ConfigError, Place, Source};
use super::thin;
use super::values::{Period, Size, one_or_more};

const BATCHES: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_millis(500);
const SILENCES: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(600);
/// It must fit one message.
const LONGEST_ACCEPT: usize = 16 << 10;

/// The gateway's links to other sites.
#[derive(Clone, Debug)]
pub struct SitesConfig {
    pub place: Place,
    pub endpoints: Endpoints,
    /// The certificates as they were read, by which a reload tells that they have been renewed.
    pub certificates: Vec<CertificateDer<'static>>,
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
    let keys = table.keys.as_ref().map(|folder| source.folder.join(folder.get_ref()));
    let endpoints =
        Endpoints { listen: table.listen.unwrap_or_default(), connect: table.connect.unwrap_or_default(), keys };
    check_endpoints(&endpoints).map_err(|cause| place.error(cause))?;
    let read =
        |(key, folder): (&Spanned<_>, &PathBuf)| read_keys(folder).map_err(|cause| source.place(key).error(cause));
    let certificates = table.keys.as_ref().zip(endpoints.keys.as_ref()).map(read).transpose()?.unwrap_or_default();
    let site = table.site.map(|site| source.label("site", site)).transpose()?;
    Ok(SitesConfig { place, endpoints, certificates, site, settings })
}

fn check_endpoints(Endpoints { listen, connect, keys }: &Endpoints) -> Result<(), String> {
    if listen.is_empty() && connect.is_empty() {
        return Err("[sites] needs `listen` or `connect`".into());
    }
    listen.iter().chain(connect).try_for_each(|endpoint| match endpoint.is_tls {
        false if !endpoint.is_loopback() => Err(format!(
            "{endpoint} is not on loopback, so it needs mutual TLS: write tls/ for tcp/, and give `keys` a folder from `simfed keys site`"
        )),
        true if keys.is_none() => Err(format!("{endpoint} needs `keys`: a folder from `simfed keys site`")),
        _ => Ok(()),
    })
}

/// Checks what every other gateway will, since all that this one would learn is that no link comes up.
fn read_keys(folder: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let [authority, own, key] = Endpoints::KEY_FILES.map(|file| folder.join(file));
    let unusable = |path: &Path, cause: &dyn std::fmt::Display| format!("cannot use {}: {cause}", path.display());
    let certificates = |path: &Path| {
        let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        Some(all.map_err(|error| unusable(path, &error))?)
            .filter(|all| !all.is_empty())
            .ok_or(unusable(path, &"it has no certificate"))
    };
    let (authorities, chain) = (certificates(&authority)?, certificates(&own)?);
    #[allow(deprecated, reason = "ring is the provider that Zenoh uses")]
    let provider = std::sync::Arc::new(crypto::ring::default_provider());
    let secret = PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable(&key, &error))?;
    CertifiedKey::from_der(chain.clone(), secret, &provider)
        .map_err(|_| unusable(&key, &"it is not the key of site.pem"))?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build();
    let verifier = verifier.map_err(|error| unusable(&authority, &error))?;
    let verdict = verifier.verify_client_cert(&chain[0], &chain[1..], UnixTime::now());
    verdict.map_err(|error| unusable(&own, &format!("ca.pem does not vouch for it ({error})")))?;
    Ok([authorities, chain].concat())
}
