//! The global functions and the `world` library. `docs/codelets.md` is their manual.

use std::cell::RefCell;
use std::rc::Weak;
use std::time::Duration;

use mlua::{Error, Function, Lua, Result, Table, Value, Variadic};
use serde::Deserialize;
use simfed_pdus::dis::EntityId;

use super::context::Context;
use super::geo::{self, Place};
use super::handle::Handle;
use super::json;
use super::vm::shortened;
use crate::codelets::GRAIN;
use crate::codelets::exchange::Deed;
use crate::codelets::values::encode;
use crate::federate::{ClassName, Values};
use crate::filter::Filter;
use crate::schema::{Class, ClassKind, Schema};
use crate::time::Time;
use crate::vocabulary::{class, typed};
use crate::world::{DisKey, LONGEST_NAME, Object, ObjectId, Registration};

/// The most bytes of JSON in one call's attributes or one event's data.
pub(super) const LARGEST_VALUES: usize = 64 << 10;
const LONGEST_EVENT_NAME: usize = 128;
const LONGEST_FILTER: usize = 4096;

/// Runs `work` on the context. It must not call into Luau, which could ask for the context again.
pub(super) fn with<T>(lua: &Lua, work: impl FnOnce(&mut Context) -> T) -> T {
    let context = lua.app_data_ref::<Weak<RefCell<Context>>>().and_then(|context| context.upgrade());
    work(&mut context.expect("the context outlives the machines in it").borrow_mut())
}

pub(super) fn install(lua: &Lua, globals: &Table) -> Result<()> {
    let now = |lua: &Lua, ()| Ok(with(lua, |context| context.now.seconds_since(Time::ZERO)));
    let cancel = |lua: &Lua, timer: Option<u64>| {
        timer.into_iter().for_each(|timer| with(lua, |context| context.cancel_timer(timer)));
        Ok(())
    };
    globals.raw_set("now", lua.create_function(now)?)?;
    globals.raw_set("after", lua.create_function(|lua, (seconds, function)| timer(lua, seconds, false, function))?)?;
    globals.raw_set("every", lua.create_function(|lua, (seconds, function)| timer(lua, seconds, true, function))?)?;
    globals.raw_set("cancel", lua.create_function(cancel)?)?;
    globals.raw_set("on", lua.create_function(on)?)?;
    globals.raw_set("send", lua.create_function(send)?)?;
    globals.raw_set("print", lua.create_function(print)?)?;
    globals.raw_set("geo", geo::library(lua)?)?;
    let world = [
        ("get", lua.create_function(get)?),
        ("find", lua.create_function(find)?),
        ("near", lua.create_function(near)?),
        ("spawn", lua.create_function(spawn)?),
    ];
    globals.raw_set("world", lua.create_table_from(world)?)
}

fn timer(lua: &Lua, seconds: f64, repeats: bool, function: Function) -> Result<u64> {
    let delay = Duration::try_from_secs_f64(seconds).map_err(|_| Error::runtime("a time is 0 seconds or more"))?;
    with(lua, |context| context.set_timer(delay.max(GRAIN), repeats, function))
}

/// The interaction class that a name stands for, if it is not a plain event's.
fn interaction<'s>(schema: &'s Schema, name: &str) -> Result<Option<&'s Class>> {
    if name.is_empty() || name.len() > LONGEST_EVENT_NAME {
        return Err(Error::runtime(format!("an event's name is 1 to {LONGEST_EVENT_NAME} bytes long")));
    }
    Ok(schema.interaction_class(name).filter(|found| !found.is_a(class::EVENT)))
}

fn on(lua: &Lua, (name, function): (String, Option<Function>)) -> Result<()> {
    with(lua, |context| {
        let schema = context.scene.schema.clone();
        let Some(class) = interaction(&schema, &name)? else { return context.listen(&name, function) };
        context.act(lua, Deed::Listen(class.id))?;
        context.listen(&class.name, function)
    })
}

fn send(lua: &Lua, (name, data, target): (String, Value, Option<Handle>)) -> Result<()> {
    with(lua, |context| {
        let schema = &context.scene.schema;
        let (class, values) = match interaction(schema, &name)? {
            Some(_) if target.is_some() => return Err(Error::runtime("only an event has a target")),
            Some(class) => {
                let parameters = json::fields(&data, LARGEST_VALUES).map_err(Error::runtime)?;
                (class.id, encode(schema, std::iter::once(class), parameters))
            }
            None => {
                let data = json::from_lua(&data, LARGEST_VALUES).map_err(Error::runtime)?.to_string();
                let values = Values::new()
                    .with(typed::EVENT_NAME, &name.into())
                    .with(typed::EVENT_SOURCE, &Some(context.host()))
                    .with(typed::EVENT_TARGET, &target.map(|target| target.0))
                    .with(typed::EVENT_DATA, &data.into());
                (class::EVENT, values.encode(schema, schema.class(class::EVENT).into_iter()))
            }
        };
        context.act(lua, Deed::Send { class, values: values.map_err(Error::runtime)? })
    })
}

fn print(lua: &Lua, values: Variadic<Value>) -> Result<()> {
    const LARGEST_TABLE: usize = 1024;
    let word = |value: &Value| match value {
        Value::String(text) => Ok(shortened(&text.as_bytes())),
        Value::Table(_) => Ok(json::from_lua(value, LARGEST_TABLE).map_or("table".into(), |json| json.to_string())),
        other => other.to_string(),
    };
    let words: Vec<_> = values.iter().take(64).map(word).collect::<Result<_>>()?;
    with(lua, |context| context.print(shortened(words.join(" ").as_bytes())));
    Ok(())
}

fn get(lua: &Lua, name: String) -> Result<Option<Handle>> {
    Ok(with(lua, |Context { scene, .. }| {
        let known = |id: &ObjectId| scene.object(*id).is_some();
        let by_dis_id = || {
            let key = DisKey { exercise: scene.exercise, entity: name.parse::<EntityId>().ok()? };
            let is_it = |object: &&Object| object.dis_key() == Some(key);
            scene.object(key.into()).filter(is_it).or_else(|| scene.objects().find(is_it)).map(Object::id)
        };
        scene.named(&name).or_else(|| name.parse().ok()).filter(known).or_else(by_dis_id).map(Handle)
    }))
}

fn filter(context: &mut Context, text: Option<String>) -> Result<Option<Filter>> {
    if text.as_ref().is_some_and(|text| text.len() > LONGEST_FILTER) {
        return Err(Error::runtime(format!("a filter is at most {LONGEST_FILTER} bytes long")));
    }
    text.map(|text| context.scene.filter(&text).map_err(Error::runtime)).transpose()
}

fn find(lua: &Lua, text: Option<String>) -> Result<Vec<Handle>> {
    with(lua, |context| {
        let (filter, scene) = (filter(context, text)?, &context.scene);
        Ok(scene.objects().filter(|it| scene.passes(filter.as_ref(), it)).map(|it| Handle(it.id())).collect())
    })
}

fn near(lua: &Lua, (place, metres, text): (Place, f64, Option<String>)) -> Result<Vec<Handle>> {
    with(lua, |context| {
        let (filter, found, scene) = (filter(context, text)?, context.scene.near(&place, metres), &context.scene);
        let passes = |id: &ObjectId| scene.object(*id).is_some_and(|it| scene.passes(filter.as_ref(), it));
        Ok(found.into_iter().filter(passes).map(Handle).collect())
    })
}

/// A class that a script may give an object.
pub(super) fn object_class<'s>(schema: &'s Schema, name: &str) -> Result<&'s Class> {
    match ClassName::Text(name).find(schema, ClassKind::Object).map_err(Error::runtime)? {
        // Codelets that made codelets could multiply their caps without limit.
        class if class.is_a(class::CODELET) => Err(Error::runtime("a script cannot spawn a codelet")),
        class if class.kind == ClassKind::Object => Ok(class),
        _ => Err(Error::runtime(format!("{name} is not an object class"))),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpawnOptions {
    name: Option<String>,
    #[serde(default)]
    persistent: bool,
}

/// Gives the object, or nil and why not.
fn spawn(
    lua: &Lua,
    (class, attributes, options): (String, Value, Value),
) -> Result<(Option<Handle>, Option<&'static str>)> {
    let attributes = json::fields(&attributes, LARGEST_VALUES).map_err(Error::runtime)?;
    let options = json::fields(&options, LONGEST_NAME).map_err(Error::runtime)?;
    let SpawnOptions { name, persistent } = serde_json::from_value(options.into()).map_err(Error::runtime)?;
    with(lua, |context| {
        let (schema, writer) = (context.scene.schema.clone(), context.scene.writers[0]);
        let class = object_class(&schema, &class)?;
        let values = encode(&schema, std::iter::once(class), attributes).map_err(Error::runtime)?;
        if name.as_ref().is_some_and(|name| context.scene.named(name).is_some()) {
            return Ok((None, Some("the name is in use")));
        }
        let Some(id) = context.new_id() else { return Ok((None, Some("too many objects were spawned at once"))) };
        let new =
            Registration { name: name.as_deref(), exercise: context.scene.exercise, ..Registration::of(class.id) };
        let object = Object::foreseen(&schema, id, new, writer, context.now);
        context.act(lua, Deed::Spawn { object: id, class: class.id, name, is_persistent: persistent })?;
        context.scene.put(object, None);
        if !values.is_empty() {
            Handle(id).write(lua, context, values)?;
        }
        Ok((Some(Handle(id)), None))
    })
}
