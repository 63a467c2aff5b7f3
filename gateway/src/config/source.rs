//! Saying where in a configuration something is wrong.

use std::fmt::Display;
use std::path::Path;

use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::text::printable;
use toml::Spanned;

/// What is wrong with a configuration, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", place.0)]
pub struct ConfigError {
    place: Place,
    cause: String,
}

/// Where a setting came from: a file and line, or a command-line option.
#[derive(Clone, Debug)]
pub struct Place(String);

impl Place {
    pub fn new(description: impl Display) -> Self {
        Self(description.to_string())
    }

    pub fn error(&self, cause: impl Display) -> ConfigError {
        ConfigError { place: self.clone(), cause: printable(&cause.to_string()) }
    }
}

pub(super) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub folder: &'a Path,
}

impl Source<'_> {
    pub fn place<T>(&self, value: &Spanned<T>) -> Place {
        Place(format!("{}, line {}", self.name, self.line(value.span().start)))
    }

    /// The value of a `name` key, if it is fit for logs and labels.
    pub fn name(&self, name: Spanned<String>) -> Result<String, ConfigError> {
        self.label("name", name)
    }

    /// The same for any other key.
    pub fn label(&self, key: &str, name: Spanned<String>) -> Result<String, ConfigError> {
        if name.get_ref().trim().is_empty() || name.get_ref().contains(char::is_control) {
            return Err(self.place(&name).error(format!("`{key}` must be a line of printable text")));
        }
        Ok(name.into_inner())
    }

    /// The value of a key, if it is from `least` to `most`.
    pub fn number(
        &self,
        key: &str,
        value: &Option<Spanned<i64>>,
        least: i64,
        most: i64,
    ) -> Result<Option<i64>, ConfigError> {
        match value {
            Some(value) if !(least..=most).contains(value.get_ref()) => {
                let choices =
                    if most == least + 1 { format!("{least} or {most}") } else { format!("from {least} to {most}") };
                Err(self.place(value).error(format!("`{key}` is {}, but must be {choices}", value.get_ref())))
            }
            _ => Ok(value.as_ref().map(|value| *value.get_ref())),
        }
    }

    /// The value of a key, if it is a filter whose classes and attributes exist.
    pub fn filter(&self, filter: Option<Spanned<Filter>>, schema: &Schema) -> Result<Option<Filter>, ConfigError> {
        filter.iter().try_for_each(|it| it.get_ref().check(schema).map_err(|error| self.place(it).error(error)))?;
        Ok(filter.map(Spanned::into_inner))
    }

    fn line(&self, offset: usize) -> usize {
        self.text.as_bytes().iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1
    }

    /// It never shows the line, which may be a secret: one put here by mistake, or a key's file given for this one.
    pub fn syntax_error(&self, error: &toml::de::Error) -> ConfigError {
        let cause = error.message().trim_end();
        let Some(span) = error.span() else { return Place::new(self.name).error(cause) };
        self.place(&Spanned::new(span, ())).error(cause)
    }
}
