//! Luau values as JSON and back. Tables are read raw, so no script runs meanwhile.

use mlua::{Error, Lua, Table, Value};
use serde_json::{Map, Value as Json};

use super::handle::Handle;

/// Deeper than this, a table most likely holds itself.
const DEEPEST: usize = 32;
/// What a value other than text is taken to need.
const BYTES_A_VALUE: usize = 8;

type Result<T> = std::result::Result<T, String>;

/// Empty text is nil.
pub(super) fn parse(lua: &Lua, text: &str) -> mlua::Result<Value> {
    if text.trim().is_empty() {
        return Ok(Value::Nil);
    }
    to_lua(lua, &serde_json::from_str(text).map_err(Error::runtime)?)
}

pub(super) fn to_lua(lua: &Lua, json: &Json) -> mlua::Result<Value> {
    Ok(match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::Number(number) => number.as_f64().map_or(Value::Nil, Value::Number),
        Json::String(text) => Value::String(lua.create_string(text)?),
        Json::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            (1..).zip(items).try_for_each(|(index, item)| table.raw_seti(index, to_lua(lua, item)?))?;
            Value::Table(table)
        }
        Json::Object(fields) => {
            let table = lua.create_table_with_capacity(0, fields.len())?;
            fields.iter().try_for_each(|(name, field)| table.raw_set(name.as_str(), to_lua(lua, field)?))?;
            Value::Table(table)
        }
    })
}

/// A value as about `most_bytes` of JSON at most. An object becomes its id, and an empty table a list.
pub(super) fn from_lua(value: &Value, most_bytes: usize) -> Result<Json> {
    Reader { most_bytes, bytes: 0, path: Vec::new() }.read(value)
}

/// The same for a table of named fields, which may be empty or nil.
pub(super) fn fields(value: &Value, most_bytes: usize) -> Result<Map<String, Json>> {
    match from_lua(value, most_bytes)? {
        Json::Object(fields) => Ok(fields),
        Json::Array(items) if items.is_empty() => Ok(Map::new()),
        Json::Null => Ok(Map::new()),
        _ => Err("it must be a table of named fields".into()),
    }
}

struct Reader {
    most_bytes: usize,
    bytes: usize,
    /// The keys that lead to the value being read.
    path: Vec<Value>,
}

impl Reader {
    fn read(&mut self, value: &Value) -> Result<Json> {
        self.count(BYTES_A_VALUE)?;
        Ok(match value {
            Value::Nil => Json::Null,
            Value::Boolean(flag) => (*flag).into(),
            Value::Integer(number) => (*number).into(),
            Value::Number(number) if number.is_finite() => (*number).into(),
            Value::Number(_) => return Err(self.fault("a number is not finite")),
            Value::String(text) => self.text(text)?.into(),
            Value::Table(table) => self.table(table)?,
            Value::UserData(data) if data.is::<Handle>() => {
                data.borrow::<Handle>().map_or(Json::Null, |handle| handle.0.to_string().into())
            }
            other => return Err(self.fault(&format!("JSON has no form for a {}", other.type_name()))),
        })
    }

    fn text(&mut self, text: &mlua::LuaString) -> Result<String> {
        self.count(text.as_bytes().len())?;
        text.to_str().map(|text| text.to_string()).map_err(|_| self.fault("a text is not UTF-8"))
    }

    fn table(&mut self, table: &Table) -> Result<Json> {
        if self.path.len() >= DEEPEST {
            self.path.truncate(3);
            return Err(self.fault("a table holds itself, or tables are nested too deeply"));
        }
        let (mut items, mut fields, length) = (Vec::new(), Map::new(), table.raw_len());
        for pair in table.pairs::<Value, Value>() {
            let (key, value) = pair.map_err(super::vm::reason)?;
            self.path.push(key);
            let json = self.read(&value)?;
            match self.path.pop() {
                Some(Value::String(name)) if length == 0 => drop(fields.insert(self.text(&name)?, json)),
                Some(Value::Integer(index)) if (1..=length as i64).contains(&index) => items.push((index, json)),
                _ => return Err(self.fault("a table's keys must be all texts, or 1, 2, 3 and so on")),
            }
        }
        if !fields.is_empty() {
            fields.sort_keys();
            return Ok(fields.into());
        }
        if items.len() < length {
            return Err(self.fault("a list has a gap"));
        }
        items.sort_by_key(|(index, _)| *index);
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > self.most_bytes { Err(format!("it is more than {} bytes", self.most_bytes)) } else { Ok(()) }
    }

    fn fault(&self, what: &str) -> String {
        let name = |key: &Value| match key {
            Value::String(name) => super::vm::shortened(&name.as_bytes()),
            Value::Integer(index) => index.to_string(),
            _ => "?".into(),
        };
        let path: Vec<_> = self.path.iter().map(name).collect();
        if path.is_empty() { what.into() } else { format!("{what}, at {}", path.join(".")) }
    }
}
