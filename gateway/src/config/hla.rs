//! The `[hla]` table.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use simfed_bridges::hla::session::{Password, SessionSettings};
use simfed_federation::net::parse_listen_address;
use tokio_rustls::rustls::{self, ServerConfig};
use toml::Spanned;

use super::pem;
use super::secret::Secret;
use super::source::{ConfigError, Place, Source};
use super::values::{self, Period, Size};

/// The bounds of `max_message` and `max_queue`. A message states its length in 32 bits.
const SIZES: std::ops::RangeInclusive<u64> = 64_000..=1 << 30;
const LONGEST_PERIOD: Duration = Duration::from_secs(24 * 3600);

/// Where the RTI listens, and for whom.
#[derive(Clone, Debug)]
pub struct HlaConfig {
    pub place: Place,
    pub listen: Vec<Endpoint>,
    /// Take any free port if that one is busy. Only an address that the user did not choose gives way.
    pub gives_way: bool,
    pub exercise: u8,
    pub fom_folder: Option<PathBuf>,
    pub report_file: Option<PathBuf>,
    pub tls: Option<Arc<ServerConfig>>,
    /// The origins of the web pages that may open a WebSocket.
    pub origins: Vec<String>,
    pub sessions: SessionSettings,
}

/// An address, and what carries the Federate Protocol there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint {
    pub address: SocketAddr,
    pub is_secure: bool,
    pub is_websocket: bool,
}

impl Endpoint {
    const USUAL: Self = Self {
        address: SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 15164),
        is_secure: false,
        is_websocket: false,
    };
    const SCHEMES: [&str; 4] = ["tcp", "tls", "ws", "wss"];
}

impl FromStr for Endpoint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, address) = text.trim().split_once("://").unwrap_or(("tcp", text.trim()));
        let kind = Self::SCHEMES.iter().position(|known| known.eq_ignore_ascii_case(scheme));
        let kind = kind.ok_or_else(|| format!("{scheme:?} is not one of {}", Self::SCHEMES.join(", ")))?;
        let address = parse_listen_address(address.trim_end_matches('/')).map_err(|error| error.to_string())?;
        Ok(Self { address, is_secure: kind % 2 == 1, is_websocket: kind >= 2 })
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = Self::SCHEMES[usize::from(self.is_secure) + 2 * usize::from(self.is_websocket)];
        write!(f, "{scheme}://{}", self.address)
    }
}

impl HlaConfig {
    fn new(place: Place, listen: Vec<Endpoint>) -> Self {
        let (origins, sessions) = Default::default();
        Self {
            place,
            listen,
            gives_way: false,
            exercise: 1,
            fom_folder: None,
            report_file: None,
            tls: None,
            origins,
            sessions,
        }
    }

    /// The address from `--hla`, or else the usual one or a free port.
    pub fn from_command_line(listen: Option<Endpoint>) -> Result<Self, ConfigError> {
        let config = Self::new(Place::new("--hla"), vec![listen.unwrap_or(Endpoint::USUAL)]);
        Self { gives_way: listen.is_none(), ..config }.checked(false)
    }

    /// Checks that the addresses are this machine's, without taking their ports.
    pub fn check_addresses(&self) -> Result<(), ConfigError> {
        self.listen.iter().try_for_each(|endpoint| {
            TcpListener::bind((endpoint.address.ip(), 0)).map(drop).map_err(|error| self.cannot_listen(endpoint, error))
        })
    }

    pub fn cannot_listen(&self, endpoint: &Endpoint, error: std::io::Error) -> ConfigError {
        self.place.error(format!("cannot serve HLA on {endpoint}: {error}"))
    }

    fn checked(self, may_be_open: bool) -> Result<Self, ConfigError> {
        let is_guarded = may_be_open || self.sessions.password.is_some();
        for (index, endpoint) in self.listen.iter().enumerate() {
            let address = endpoint.address;
            let cause = if !is_guarded && !address.ip().is_loopback() {
                "would be open to other machines; in the [hla] table set `password_file` or `password_env`, \
                 or `auth = \"none\"` if that is what you want"
            } else if endpoint.is_secure && self.tls.is_none() {
                "needs `certificate` and `private_key` in the [hla] table"
            } else if address.port() != 0 && self.listen[..index].iter().any(|other| other.address == address) {
                "has an address that is listed already; give each its own port"
            } else {
                continue;
            };
            return Err(self.place.error(format!("HLA on {endpoint} {cause}")));
        }
        if self.tls.is_some() && !self.listen.iter().any(|endpoint| endpoint.is_secure) {
            return Err(self
                .place
                .error("there is a certificate, but no address in `listen` starts with tls:// or wss://"));
        }
        if self.listen.is_empty() {
            return Err(self.place.error("`listen` is empty"));
        }
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    #[serde(default, deserialize_with = "values::one_or_more")]
    listen: Option<Vec<Endpoint>>,
    exercise: Option<Spanned<i64>>,
    fom_folder: Option<Spanned<PathBuf>>,
    report_file: Option<Spanned<PathBuf>>,
    password_file: Option<PathBuf>,
    password_env: Option<String>,
    auth: Option<Spanned<String>>,
    certificate: Option<PathBuf>,
    private_key: Option<PathBuf>,
    #[serde(default, deserialize_with = "values::one_or_more")]
    origins: Option<Vec<String>>,
    timeout: Option<Spanned<Period>>,
    resume_window: Option<Spanned<Period>>,
    max_sessions: Option<Spanned<i64>>,
    max_message: Option<Spanned<Size>>,
    max_queue: Option<Spanned<Size>>,
}

pub(super) fn check(table: Spanned<Table>, source: &Source<'_>) -> Result<HlaConfig, ConfigError> {
    let (heading, table) = (source.place(&table), table.into_inner());
    let mut config = HlaConfig::new(heading.clone(), table.listen.unwrap_or(vec![Endpoint::USUAL]));
    config.exercise = source.number("exercise", &table.exercise, 1, 255)?.map_or(config.exercise, |it| it as u8);
    config.origins = table.origins.unwrap_or_default();
    if let Some(folder) = table.fom_folder {
        let path = config.fom_folder.insert(source.folder.join(".").join(folder.get_ref()));
        if !path.is_dir() {
            return Err(source.place(&folder).error(format!("there is no folder {}", path.display())));
        }
    }
    if let Some(file) = table.report_file {
        let path = config.report_file.insert(source.folder.join(".").join(file.get_ref()));
        if path.is_dir() || !path.parent().is_some_and(Path::is_dir) {
            return Err(source.place(&file).error(format!("{} is not a file in a folder that exists", path.display())));
        }
    }
    config.tls = match (table.certificate, table.private_key) {
        (None, None) => Ok(None),
        (Some(chain), Some(key)) => tls(&source.folder.join(chain), &source.folder.join(key)).map(Some),
        _ => Err("give both `certificate` and `private_key`".into()),
    }
    .map_err(|cause| heading.error(cause))?;

    let period = |key, value: Option<Spanned<Period>>, usual| match value {
        Some(value) if value.get_ref().0 > LONGEST_PERIOD => {
            Err(source.place(&value).error(format!("`{key}` can be at most 24h")))
        }
        _ => Ok(value.map_or(usual, |value| value.get_ref().0)),
    };
    let size = |key, value: Option<Spanned<Size>>, usual| match value {
        Some(value) if !SIZES.contains(&value.get_ref().0) => {
            Err(source.place(&value).error(format!("`{key}` must be from 64kB to 1GiB")))
        }
        _ => Ok(value.map_or(usual, |value| value.get_ref().0 as usize)),
    };
    let (usual, may_be_open) = (SessionSettings::default(), table.auth.is_some());
    let password =
        Secret { noun: "password", file: table.password_file, variable: table.password_env, auth: table.auth };
    let most_sessions = source.number("max_sessions", &table.max_sessions, 1, 10_000)?;
    config.sessions = SessionSettings {
        password: password.read(&heading, source)?.map(Password::new),
        most_sessions: most_sessions.map_or(usual.most_sessions, |most| most as usize),
        most_message_bytes: size("max_message", table.max_message, usual.most_message_bytes)?,
        most_queued_bytes: size("max_queue", table.max_queue, usual.most_queued_bytes)?,
        timeout: period("timeout", table.timeout, usual.timeout)?,
        resume_window: period("resume_window", table.resume_window, usual.resume_window)?,
        ..usual
    };
    config.checked(may_be_open)
}

fn tls(chain: &Path, key: &Path) -> Result<Arc<ServerConfig>, String> {
    let private_key = pem::private_key(key).map_err(|cause| format!("cannot read `private_key` {cause}"))?;
    let certificates = pem::certificates(chain).map_err(|cause| format!("cannot read `certificate` {cause}"))?;
    ServerConfig::builder_with_provider(simfed_bridges::sites::tls_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, private_key))
        .map(Arc::new)
        .map_err(|error| format!("`certificate` and `private_key` do not make a pair that TLS can use: {error}"))
}
