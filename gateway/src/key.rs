//! Secrets, which are never on a command line or in a configuration.

use std::path::PathBuf;

use simfed_federation::replication::Key;

/// Reads a secret from a file or an environment variable. Errors call the two settings by their `names`.
pub fn read_secret(
    file: Option<PathBuf>,
    variable: Option<String>,
    names: [&str; 2],
) -> Result<Option<String>, String> {
    let [file_setting, variable_setting] = names;
    let secret = match (file, variable) {
        (None, None) => return Ok(None),
        (Some(path), None) => simfed_federation::text::read(&path)
            .map_err(|error| format!("cannot read {file_setting} {}: {error}", path.display())),
        // The name stays out of the message, in case it is the secret itself.
        (None, Some(name)) => std::env::var(name)
            .map_err(|_| format!("{variable_setting} names an environment variable that is not set, or is not text")),
        (Some(_), Some(_)) => Err(format!("give only one of {file_setting} and {variable_setting}")),
    };
    secret.map(Some)
}

/// The same for a federation's key.
pub fn read(file: Option<PathBuf>, variable: Option<String>, names: [&str; 2]) -> Result<Option<Key>, String> {
    let too_short =
        || format!("the key must have at least {} characters; `openssl rand -hex 32` makes one", Key::SHORTEST_SECRET);
    let secret = read_secret(file, variable, names)?;
    secret.map(|secret| Key::from_secret(secret.as_bytes()).ok_or_else(too_short)).transpose()
}
