//! The configuration file. Start-up and `simfed validate` both go through [`Config::load`].

mod dis;
mod federation;
mod foms;
mod hla;
mod http;
mod networks;
mod pem;
mod record;
mod reloading;
mod rights;
mod scripts;
mod secret;
mod sites;
mod source;
mod store;
mod thin;
mod timeouts;
mod values;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use simfed_captures::RecordOptions;
use simfed_federation::replication::MOST_ROLES;
use simfed_federation::schema::{Module, Schema};
use simfed_federation::world::{Limits, Timeouts};
use simfed_pdus::names::Names;
use toml::Spanned;

pub use self::dis::DisConfig;
pub use self::federation::FederationConfig;
pub use self::hla::{Endpoint, HlaConfig};
pub use self::http::{Credential, HttpConfig};
pub use self::rights::RightsConfig;
pub use self::sites::SitesConfig;
use self::source::Source;
pub use self::source::{ConfigError, Place};
pub use self::store::StoreConfig;

/// A checked configuration.
#[derive(Clone, Debug)]
pub struct Config {
    /// The world's name.
    pub name: String,
    pub limits: Limits,
    pub timeouts: Timeouts,
    pub names: Names,
    /// The modules that are merged into the world.
    pub foms: Vec<Module>,
    /// The built-in classes and those of `foms`.
    pub schema: Schema,
    pub http: Option<HttpConfig>,
    pub dis: Vec<DisConfig>,
    pub federation: Option<FederationConfig>,
    pub hla: Option<HlaConfig>,
    pub sites: Option<SitesConfig>,
    pub record: Option<RecordOptions>,
    pub store: Option<StoreConfig>,
    /// The file as it was written, by which a reload tells what has changed.
    pub written: toml::Table,
    pub rights: RightsConfig,
    /// Its key and its trusted users are those of `rights`.
    pub scripts: simfed_federation::codelets::Settings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<Spanned<String>>,
    max_objects: Option<std::num::NonZeroU32>,
    siso: Option<Spanned<PathBuf>>,
    foms: Option<Spanned<Vec<PathBuf>>>,
    federation: Option<Spanned<federation::Table>>,
    hla: Option<Spanned<hla::Table>>,
    sites: Option<Spanned<sites::Table>>,
    http: Option<Spanned<http::Table>>,
    #[serde(default, deserialize_with = "values::tables")]
    dis: Vec<Spanned<dis::Table>>,
    record: Option<record::Table>,
    store: Option<store::Table>,
    rights: Option<Spanned<rights::Table>>,
    scripts: Option<scripts::Table>,
    #[serde(default)]
    timeouts: timeouts::Table,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "simfed".into(),
            limits: Limits::default(),
            timeouts: Timeouts::default(),
            names: Names::default(),
            foms: Vec::new(),
            schema: Schema::builtin(),
            federation: None,
            hla: None,
            sites: None,
            http: None,
            dis: Vec::new(),
            record: None,
            store: None,
            written: toml::Table::new(),
            rights: RightsConfig::default(),
            scripts: Default::default(),
        }
    }
}

impl Config {
    /// Reads and checks a file. Paths in it are relative to its folder.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let name = path.display().to_string();
        let text = simfed_federation::text::read(path)
            .map_err(|error| Place::new(&name).error(format!("cannot read it: {error}")))?;
        Self::read(&Source { name: &name, text: &text, folder: path.parent().unwrap_or(Path::new("")) })
    }

    fn read(source: &Source<'_>) -> Result<Self, ConfigError> {
        let file: File = toml::from_str(source.text).map_err(|error| source.syntax_error(&error))?;
        let written = toml::from_str(source.text).map_err(|error| source.syntax_error(&error))?;
        let mut config = Self { written, ..Self::default() };
        config.name = file.name.map(|name| source.name(name)).transpose()?.unwrap_or(config.name);
        config.limits.objects = file.max_objects.map_or(config.limits.objects, |most| most.get() as usize);
        if let Some(path) = file.siso {
            let names = crate::names::read(&source.folder.join(path.get_ref()));
            config.names = names.map_err(|error| source.place(&path).error(format!("{error:#}")))?;
        }
        if let Some(paths) = file.foms {
            (config.foms, config.schema) = foms::read(paths, source)?;
        }
        config.federation = file.federation.map(|table| federation::check(table, &config.name, source)).transpose()?;
        config.hla = file.hla.map(|table| hla::check(table, source)).transpose()?;
        config.sites = file.sites.map(|table| sites::check(table, &config.schema, source)).transpose()?;
        config.http = file.http.map(|table| http::check(table, source)).transpose()?;
        config.rights = file.rights.map(|table| rights::check(table, source)).transpose()?.unwrap_or_default();
        if let Some(table) = file.scripts {
            config.scripts = scripts::check(table, Vec::new(), &config.schema, source)?;
        }
        config.timeouts = file.timeouts.into();
        config.record = file.record.map(|table| table.into_options(source.folder));
        config.store = file.store.map(|table| store::check(table, source)).transpose()?;
        for table in file.dis {
            let bridge = dis::check(table, config.dis.len(), &config.schema, source)?;
            config.add_dis(bridge)?;
        }
        Ok(config)
    }

    /// Adds a DIS bridge, unless it clashes with another.
    pub fn add_dis(&mut self, bridge: DisConfig) -> Result<(), ConfigError> {
        self.dis.iter().try_for_each(|other| bridge.check_beside(other))?;
        if let Some(federation) = &self.federation
            && let Some(shared) = bridge.listen.iter().chain(&bridge.send).find(|&&address| federation.uses(address))
        {
            return Err(bridge.error(format!("the federation uses {shared}; give DIS another group or port")));
        }
        let roles: usize = self.dis.iter().chain([&bridge]).map(DisConfig::most_roles).sum();
        if self.federation.is_some() && roles > MOST_ROLES {
            let most = MOST_ROLES / 4;
            return Err(
                bridge.error(format!("a gateway in a federation has room for {most} bridges of one destination each"))
            );
        }
        self.dis.push(bridge);
        Ok(())
    }
}

impl std::str::FromStr for Config {
    type Err = ConfigError;

    /// Checks the text of a configuration. Paths in it are relative to the working folder.
    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Self::read(&Source { name: "configuration", text, folder: Path::new("") })
    }
}
