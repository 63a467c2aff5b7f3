//! Which settings a running gateway takes from a new file, and which wait for a restart.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::{Config, ConfigError};

/// The tables that a reload applies.
const RELOADED: [&str; 3] = ["sites", "dis", "timeouts"];

impl Config {
    /// Whether its file had no settings.
    pub fn is_blank(&self) -> bool {
        self.written.is_empty()
    }

    /// This configuration with what a reload takes from `file`, checked against the settings that stay.
    pub fn reloaded_from(&self, file: &Self) -> Result<Self, ConfigError> {
        let mut next = Self { dis: Vec::new(), timeouts: file.timeouts, sites: file.sites.clone(), ..self.clone() };
        for bridge in &file.dis {
            let mut filters = bridge.settings.accept.iter().chain(&bridge.settings.forward);
            let unknown = |error| bridge.error(format!("new `foms` need a restart, and without them: {error}"));
            filters.try_for_each(|filter| filter.check(&self.schema)).map_err(unknown)?;
            next.add_dis(bridge.clone())?;
        }
        Ok(next)
    }

    /// The settings of `file` that differ from these and that no reload applies, by name.
    pub fn needs_restart_for(&self, file: &Self) -> Vec<String> {
        let mut names = Vec::new();
        for (key, ours, theirs) in differences(&self.written, &file.written) {
            match (ours, theirs) {
                _ if RELOADED.contains(&key) => {}
                (Some(Value::Table(ours)), Some(Value::Table(theirs))) => {
                    names.extend(differences(ours, theirs).map(|(inner, ..)| format!("`{inner}` in [{key}]")));
                }
                (Some(Value::Table(_)), _) | (_, Some(Value::Table(_))) => names.push(format!("[{key}]")),
                _ => names.push(format!("`{key}`")),
            }
        }
        names
    }
}

fn differences<'a>(
    one: &'a Table,
    other: &'a Table,
) -> impl Iterator<Item = (&'a str, Option<&'a Value>, Option<&'a Value>)> {
    let keys: BTreeSet<_> = one.keys().chain(other.keys()).map(String::as_str).collect();
    keys.into_iter().map(|key| (key, one.get(key), other.get(key))).filter(|(_, one, other)| one != other)
}
