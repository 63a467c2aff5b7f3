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
        if auth.is_some() && (file.is_some() || variable.is_some()) {
            return Err(heading.error(format!("give only one of `{noun}_file`, `{noun}_env` and `auth`")));
        }
        let (file, names) =
            (file.map(|file| source.folder.join(file)), ["file", "env"].map(|it| format!("`{noun}_{it}`")));
        let read = crate::key::read_secret(file, variable, [&names[0], &names[1]]);
        let Some(text) = read.map_err(|cause| heading.error(cause))? else { return Ok(None) };
        match text.trim() {
            "" => Err(heading.error(format!("the {noun} is empty"))),
            secret => Ok(Some(secret.into())),
        }
    }
}
