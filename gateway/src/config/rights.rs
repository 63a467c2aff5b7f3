//! The `[rights]` table.

use std::path::PathBuf;

use serde::Deserialize;
use simfed_federation::rights::{User, UserKey};
use toml::Spanned;

use super::secret::Secret;
use super::source::{ConfigError, Source};

/// Whom the gateway acts as, and whose code it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RightsConfig {
    /// The user that API clients and codelets act as.
    pub key: Option<UserKey>,
    /// The signers whose codelets run here. That user is one.
    pub trusted: Vec<User>,
}

impl RightsConfig {
    /// Acts as a user, and trusts no other.
    pub fn of(key: UserKey) -> Self {
        Self { trusted: vec![key.user()], key: Some(key) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    key_file: Option<PathBuf>,
    key_env: Option<String>,
    #[serde(default)]
    trust: Vec<Spanned<String>>,
}

pub(super) fn check(table: Spanned<Table>, source: &Source<'_>) -> Result<RightsConfig, ConfigError> {
    let place = source.place(&table);
    let Table { key_file, key_env, trust } = table.into_inner();
    let pem = Secret { noun: "key", file: key_file, variable: key_env, auth: None }.read(&place, source)?;
    let key = pem.map(|pem| pem.parse()).transpose().map_err(|error| place.error(format!("the key: {error}")))?;
    let mut config = key.map(RightsConfig::of).unwrap_or_default();
    for user in trust {
        config
            .trusted
            .push(user.get_ref().parse().map_err(|error| source.place(&user).error(format!("`trust`: {error}")))?);
    }
    Ok(config)
}
