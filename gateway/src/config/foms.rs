//! The `foms` key.

use std::path::PathBuf;

use simfed_federation::schema::limits::XML_BYTES;
use simfed_federation::schema::{Module, Schema};
use simfed_federation::text::read_bytes;
use toml::Spanned;

use super::source::{ConfigError, Source};

/// Reads FOM modules, and merges them with the built-in classes, all or nothing.
pub(super) fn read(paths: Spanned<Vec<PathBuf>>, source: &Source<'_>) -> Result<(Vec<Module>, Schema), ConfigError> {
    let place = source.place(&paths);
    let read = |path: PathBuf| {
        let path = source.folder.join(path);
        let shown = path.display();
        let xml = read_bytes(&path, XML_BYTES)
            .map_err(|error| place.error(format!("`foms`: cannot read {shown}: {error}")))?;
        let module = Module::from_xml(&xml).map_err(|error| place.error(format!("`foms`: {shown}, {error}")))?;
        // A conflict then names the file, which is what the user can find.
        Ok(Module { name: shown.to_string(), ..module })
    };
    let modules: Vec<_> = paths.into_inner().into_iter().map(read).collect::<Result<_, _>>()?;
    let mut schema = Schema::builtin();
    schema.merge_all(modules.iter().cloned()).map_err(|error| place.error(format!("`foms`: {error}")))?;
    Ok((modules, schema))
}
