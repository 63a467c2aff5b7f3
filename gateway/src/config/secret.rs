//! A credential that a listener asks for, which is kept out of the configuration itself.

use std::path::PathBuf;

use toml::Spanned;

use super::source::{ConfigError, Place, Source};

/// The keys `NOUN_file`, `NOUN_env` and `auth` of a table.
pub(super) struct Secret {
    pub noun: &'static str,
    pub file: Option<PathBuf>,
    pub variable: Option<String>,
    pub auth: Option<Spanned<String>>,
}

impl Secret {
    pub fn read(self, heading: &Place, source: &Source<'_>) -> Result<Option<String>, ConfigError> {
        let Self { noun, file, variable, auth } = self;
        if let Some(auth) = auth.as_ref().filter(|auth| !auth.get_ref().eq_ignore_ascii_case("none")) {
            let cause = format!("`auth` can only be \"none\"; for a {noun} set `{noun}_file` or `{noun}_env`");
            return Err(source.place(auth).error(cause));
        }
        let text = match (file.map(|file| source.folder.join(file)), variable, auth) {
            (None, None, _) => return Ok(None),
            (Some(path), None, None) => simfed_federation::text::read(&path)
                .map_err(|error| format!("cannot read `{noun}_file` {}: {error}", path.display())),
            (None, Some(name), None) => {
                std::env::var(&name).map_err(|_| format!("`{noun}_env` names {name}, which is not set"))
            }
            _ => Err(format!("give only one of `{noun}_file`, `{noun}_env` and `auth`")),
        };
        match text.map_err(|cause| heading.error(cause))?.trim() {
            "" => Err(heading.error(format!("the {noun} is empty"))),
            secret => Ok(Some(secret.into())),
        }
    }
}
