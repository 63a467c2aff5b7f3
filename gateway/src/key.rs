//! A federation's key, which is never on a command line or in a configuration.

use std::path::PathBuf;

use simfed_federation::replication::Key;

/// Reads the secret from a file or an environment variable. Errors call the two settings by their `names`.
pub fn read(file: Option<PathBuf>, variable: Option<String>, names: [&str; 2]) -> Result<Option<Key>, String> {
    let [file_setting, variable_setting] = names;
    let secret = match (file, variable) {
        (None, None) => return Ok(None),
        (Some(path), None) => simfed_federation::text::read(&path)
            .map_err(|error| format!("cannot read {file_setting} {}: {error}", path.display()))?
            .into_bytes(),
        // The name stays out of the message, in case it is the secret itself.
        (None, Some(name)) => std::env::var_os(name)
            .ok_or_else(|| format!("{variable_setting} must name an environment variable that is set"))?
            .into_encoded_bytes(),
        (Some(_), Some(_)) => return Err(format!("give only one of {file_setting} and {variable_setting}")),
    };
    let key = Key::from_secret(&secret);
    let too_short =
        || format!("the key must have at least {} characters; `openssl rand -hex 32` makes one", Key::SHORTEST_SECRET);
    key.map(Some).ok_or_else(too_short)
}
