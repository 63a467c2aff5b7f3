//! Which settings a running gateway takes from a new file, and which wait for a restart.

use std::collections::BTreeSet;

use toml::{Table, Value};

use super::{Config, ConfigError};

/// The tables that a reload applies.
const RELOADED: [&str; 4] = ["sites", "dis", "scripts", "timeouts"];

impl Config {
    /// Whether its file had no settings.
    pub fn is_blank(&self) -> bool {
        self.written.is_empty()
    }

    /// This configuration with what a reload takes from `file`, checked against the settings that stay.
    pub fn reloaded_from(&self, file: &Self) -> Result<Self, ConfigError> {
        let mut next = Self { dis: Vec::new(), timeouts: file.timeouts, sites: file.sites.clone(), ..self.clone() };
        next.scripts = file.scripts.clone();
        // The key stays, and each list starts with its own key's user.
        next.rights.trusted.truncate(self.rights.key.iter().count());
        next.rights.trusted.extend(file.rights.trusted.iter().skip(file.rights.key.iter().count()));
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
        let [ours, theirs] = [&self.written, &file.written].map(without_trust);
        for (key, ours, theirs) in differences(&ours, &theirs) {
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

/// A reload applies `trust`, and nothing else in `[rights]`.
fn without_trust(written: &Table) -> Table {
    let mut written = written.clone();
    if let Value::Table(rights) = written.entry("rights").or_insert(Table::new().into()) {
        rights.remove("trust");
    }
    written
}

fn differences<'a>(
    one: &'a Table,
    other: &'a Table,
) -> impl Iterator<Item = (&'a str, Option<&'a Value>, Option<&'a Value>)> {
    let keys: BTreeSet<_> = one.keys().chain(other.keys()).map(String::as_str).collect();
    keys.into_iter().map(|key| (key, one.get(key), other.get(key))).filter(|(_, one, other)| one != other)
}
