//! The `[scripts]` table.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use simfed_federation::codelets::{self, Caps, LONGEST_SCRIPT, ScriptFile, Seed, Settings};
use simfed_federation::federate::ClassName;
use simfed_federation::schema::{ClassKind, Schema};
use simfed_federation::text::{in_any_case, read_bytes};
use simfed_federation::vocabulary::RunsOn;
use toml::Spanned;

use super::source::{ConfigError, Source};
use super::values::{self, Period, Size};

/// A codelet's globals and a few tables need this much.
const LEAST_MEMORY: u64 = 64_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    folder: Option<Spanned<PathBuf>>,
    memory: Option<Spanned<Size>>,
    total_memory: Option<Spanned<Size>>,
    time: Option<Spanned<Period>>,
    max_spawned: Option<u32>,
    #[serde(default, deserialize_with = "values::tables")]
    codelets: Vec<Spanned<Codelet>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Codelet {
    script: Spanned<String>,
    host: Spanned<String>,
    class: Option<String>,
    #[serde(default)]
    attributes: Map<String, Value>,
    exercise: Option<Spanned<i64>>,
    #[serde(default)]
    persistent: bool,
    #[serde(default, deserialize_with = "in_any_case")]
    runs_on: Side,
    #[serde(default)]
    arguments: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    #[default]
    Owner,
    Others,
    Everywhere,
}

/// `files` are further scripts, besides the folder's.
pub(super) fn check(
    table: Table,
    mut files: Vec<ScriptFile>,
    schema: &Schema,
    source: &Source<'_>,
) -> Result<Settings, ConfigError> {
    if let Some(folder) = &table.folder {
        let read = read_folder(&source.folder.join(folder.get_ref()));
        files.extend(read.map_err(|cause| source.place(folder).error(format!("`folder`: {cause}")))?);
    }
    let mut caps = Caps::default();
    for (key, size, cap) in
        [("memory", table.memory, &mut caps.memory), ("total_memory", table.total_memory, &mut caps.total_memory)]
    {
        match size {
            Some(size) if !(LEAST_MEMORY..=1_000_000_000_000).contains(&size.get_ref().0) => {
                return Err(source.place(&size).error(format!("`{key}` must be from 64kB to 1TB")));
            }
            _ => *cap = size.map_or(*cap, |size| size.get_ref().0 as usize),
        }
    }
    if let Some(time) = table.time {
        caps.time = time.get_ref().0;
        if caps.time > Duration::from_secs(1) {
            return Err(source.place(&time).error("`time` is a share of each second, and must be at most 1s"));
        }
    }
    caps.objects = table.max_spawned.map_or(caps.objects, |most| most as usize);
    let (mut seeds, mut names) = (Vec::new(), HashSet::new());
    for codelet in table.codelets {
        let (span, seed) = (Spanned::new(codelet.span(), ()), seed(codelet, &files, schema, source)?);
        if !names.insert(seed.name()) {
            return Err(source
                .place(&span)
                .error(format!("{:?} has the script {:?} already", seed.host, seed.script.name)));
        }
        seeds.push(seed);
    }
    Ok(Settings { files, seeds, caps, ..Settings::default() })
}

/// The `.luau` files, each checked for its syntax.
fn read_folder(folder: &Path) -> Result<Vec<ScriptFile>, String> {
    let unreadable = |path: &Path, error| format!("cannot read {}: {error}", path.display());
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| unreadable(folder, error))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "luau") && path.is_file());
    paths.sort();
    let read = |path: PathBuf| {
        let text = read_bytes(&path, LONGEST_SCRIPT).map_err(|error| unreadable(&path, error))?;
        codelets::check(&text).map_err(|cause| format!("{}, {cause}", path.display()))?;
        Ok(ScriptFile { name: path.file_name().unwrap_or_default().to_string_lossy().into(), source: text.into() })
    };
    paths.into_iter().map(read).collect()
}

fn seed(
    codelet: Spanned<Codelet>,
    files: &[ScriptFile],
    schema: &Schema,
    source: &Source<'_>,
) -> Result<Seed, ConfigError> {
    let (span, codelet) = (Spanned::new(codelet.span(), ()), codelet.into_inner());
    let place = || source.place(&span);
    let Some(script) = files.iter().find(|file| file.name == *codelet.script.get_ref()).cloned() else {
        let (name, names): (_, Vec<_>) = (codelet.script.get_ref(), files.iter().map(|file| &file.name).collect());
        return Err(source.place(&codelet.script).error(format!("`folder` has no {name:?}; it has {names:?}")));
    };
    let name = codelet.class.as_deref().unwrap_or("Node");
    let class = ClassName::Text(name).find(schema, ClassKind::Object).map_err(|error| place().error(error))?;
    if class.kind != ClassKind::Object {
        return Err(place().error(format!("{name} is not an object class")));
    }
    let values = codelets::encode(schema, std::iter::once(class), codelet.attributes);
    Ok(Seed {
        host: source.label("host", codelet.host)?,
        class: class.id,
        values: values.map_err(|error| place().error(format!("`attributes`: {error}")))?,
        exercise: source.number("exercise", &codelet.exercise, 1, 255)?.map_or(1, |exercise| exercise as u8),
        is_persistent: codelet.persistent,
        script,
        runs_on: match codelet.runs_on {
            Side::Owner => RunsOn::Owner,
            Side::Others => RunsOn::Others,
            Side::Everywhere => RunsOn::Everywhere,
        },
        arguments: Value::from(codelet.arguments).to_string(),
    })
}

impl super::Config {
    /// Takes the keys of a `[scripts]` table from `text`, with `files` as if they were in its folder.
    pub(crate) fn set_scripts(&mut self, text: &str, files: Vec<ScriptFile>) -> Result<(), ConfigError> {
        let source = Source { name: "[scripts]", text, folder: Path::new("") };
        let table = toml::from_str(text).map_err(|error| source.syntax_error(&error))?;
        self.scripts = check(table, files, &self.schema, &source)?;
        Ok(())
    }
}
