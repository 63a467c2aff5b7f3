//! What a WebSocket client asks for.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use simfed_federation::federate::{Attributes, ClassName, IntoValues};
use simfed_federation::filter::Filter;
use simfed_federation::rpr::class::{INTERACTION_ROOT, OBJECT_ROOT};
use simfed_federation::schema::{ClassId, ClassKind};
use simfed_federation::time::Time;
use simfed_federation::world::{ObjectId, OwnedValues, Terms, World};

use super::feed::{Form, Subscription};
use super::{Context, Creation, Draft, Edit, Refusal};

/// The most commands that hold the world's thread at a time.
const LONGEST_RUN: usize = 64;
/// In bytes of JSON. A `ref` is kept until its reply has been sent.
const LONGEST_REF: usize = 256;

/// One command, as it was written.
#[derive(Debug)]
pub struct Command {
    reference: Option<Value>,
    object: Option<String>,
    op: Result<Op, Refusal>,
}

#[derive(Debug)]
enum Op {
    Publish(Draft),
    Update { draft: Draft, reliable: bool },
    Change { draft: Draft, acquire: bool, timeout: Option<f64> },
    Plain(PlainOp),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields)]
enum PlainOp {
    Subscribe {
        classes: Option<Vec<String>>,
        filter: Option<String>,
        rate: Option<f64>,
        #[serde(default)]
        form: Form,
    },
    Declare {
        classes: Vec<String>,
    },
    Delete {},
    Interact {
        class: String,
        #[serde(default)]
        parameters: Map<String, Value>,
    },
    Acquire {
        attributes: Option<Vec<String>>,
        #[serde(default)]
        only_if_available: bool,
        timeout: Option<f64>,
    },
    Divest {
        attributes: Option<Vec<String>>,
        #[serde(default)]
        unconditional: bool,
        timeout: Option<f64>,
    },
    Answer {
        request: String,
        accept: bool,
    },
}

/// A command in the world's terms.
#[derive(Debug)]
pub struct Order {
    pub(super) reference: Option<Value>,
    pub(super) action: Result<Action, Refusal>,
}

#[derive(Debug)]
pub(super) enum Action {
    Subscribe(Subscription),
    Declare(Vec<ClassId>),
    Publish(Creation),
    Update { edit: Edit, reliable: bool },
    Change { edit: Edit, acquire: bool, timeout: Duration },
    Delete(ObjectId),
    Interact(ClassId, OwnedValues),
    Acquire(ObjectId, Terms),
    Divest { object: ObjectId, terms: Terms, unconditional: bool },
    Answer { object: ObjectId, request: String, accept: bool },
}

impl Command {
    /// The commands in a message. What is wrong with one is kept, to be its reply.
    pub fn parse(message: &[u8]) -> Vec<Self> {
        match serde_json::from_slice(message) {
            Ok(Value::Array(commands)) if commands.len() > super::feed::MOST_EVENTS => {
                vec![Self::failed(format!("a message has at most {} commands", super::feed::MOST_EVENTS))]
            }
            Ok(Value::Array(commands)) => commands.into_iter().map(Self::new).collect(),
            Ok(command) => vec![Self::new(command)],
            Err(error) => vec![Self::failed(format!("the message is not JSON: {error}"))],
        }
    }

    fn failed(cause: String) -> Self {
        Self { reference: None, object: None, op: Err(Refusal::invalid(cause)) }
    }

    fn new(command: Value) -> Self {
        let Value::Object(mut fields) = command else { return Self::failed("a command is a JSON object".into()) };
        let (reference, mut object) = (fields.remove("ref"), None);
        if reference.as_ref().is_some_and(|it| it.to_string().len() > LONGEST_REF) {
            return Self::failed(format!("a `ref` is at most {LONGEST_REF} bytes long"));
        }
        let op = Op::new(fields, &mut object);
        Self { reference, object, op }
    }

    /// How many of these commands can be looked up together, as none depends on what an earlier one does.
    pub fn independent<'a>(commands: impl IntoIterator<Item = &'a Self>) -> usize {
        let (mut touched, mut count) = (Vec::new(), 0);
        for command in commands.into_iter().take(LONGEST_RUN) {
            let (object, draft) = (command.object.as_deref(), command.draft());
            let mut named = [object, draft.and_then(Draft::parent)].into_iter().flatten();
            if named.any(|name| touched.iter().any(|&other| may_be_one(name, other))) {
                break;
            }
            count += 1;
            if draft.is_some_and(Draft::attaches) || matches!(command.op, Ok(Op::Plain(PlainOp::Subscribe { .. }))) {
                break;
            }
            touched.extend(object.or(draft.and_then(|draft| draft.name.as_deref())));
        }
        count
    }

    /// How many of the first of these commands are updates so slight that the world's thread may encode them itself.
    /// They can then go together even if each depends on the one before.
    pub fn slight<'a>(commands: impl IntoIterator<Item = &'a Self>) -> usize {
        let is_slight = |it: &&Self| matches!(&it.op, Ok(Op::Update { draft, .. }) if draft.is_slight());
        commands.into_iter().take(LONGEST_RUN).take_while(is_slight).count()
    }

    fn draft(&self) -> Option<&Draft> {
        match self.op.as_ref().ok()? {
            Op::Publish(draft) | Op::Update { draft, .. } | Op::Change { draft, .. } => Some(draft),
            Op::Plain(_) => None,
        }
    }

    /// Finds the objects that it names.
    pub fn look_up(&self, world: &World, now: Time) -> Result<Context, Refusal> {
        Context::new(world, self.object.as_deref(), self.draft(), now)
    }

    /// Turns its names into ids, and its values into their HLA encoding.
    pub fn encode(self, context: Result<Context, Refusal>) -> Order {
        Order { reference: self.reference, action: self.op.and_then(|op| op.encode(context?)) }
    }
}

/// Whether two ids or names may be of one object, for all that can be told without the world.
fn may_be_one(name: &str, other: &str) -> bool {
    Context::may_be_id(name) != Context::may_be_id(other) || name.eq_ignore_ascii_case(other)
}

fn read<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(Refusal::invalid)
}

fn take<T: DeserializeOwned>(fields: &mut Map<String, Value>, name: &str) -> Result<Option<T>, Refusal> {
    let value = fields.remove(name).unwrap_or_default();
    serde_json::from_value(value).map_err(|error| Refusal::invalid(format!("{name}: {error}")))
}

impl Op {
    fn new(mut fields: Map<String, Value>, object: &mut Option<String>) -> Result<Self, Refusal> {
        const OPS: [&str; 10] = [
            "subscribe",
            "declare",
            "publish",
            "interact",
            "update",
            "change",
            "delete",
            "acquire",
            "divest",
            "answer",
        ];
        let op = take::<String>(&mut fields, "op")?.unwrap_or_default();
        match OPS.iter().position(|known| *known == op) {
            None => return Err(Refusal::invalid(format!("`op` must be one of {}", OPS.join(", ")))),
            Some(..4) => {}
            Some(_) => {
                let missing = || Refusal::invalid(format!("{op} needs `object`, an id or a name"));
                *object = Some(take(&mut fields, "object")?.ok_or_else(missing)?);
            }
        }
        Ok(match op.as_str() {
            "publish" => Self::Publish(read(fields)?),
            "update" => Self::Update { reliable: take(&mut fields, "reliable")? == Some(true), draft: read(fields)? },
            "change" => Self::Change {
                acquire: take(&mut fields, "acquire")? == Some(true),
                timeout: take(&mut fields, "timeout")?,
                draft: read(fields)?,
            },
            _ => {
                fields.insert("op".into(), op.into());
                Self::Plain(read(fields)?)
            }
        })
    }

    fn encode(self, context: Context) -> Result<Action, Refusal> {
        Ok(match self {
            Self::Publish(draft) => Action::Publish(draft.into_creation(context)?),
            Self::Update { draft, reliable } => Action::Update { edit: draft.into_edit(context)?, reliable },
            Self::Change { draft, acquire, timeout } => {
                Action::Change { edit: draft.into_edit(context)?, acquire, timeout: patience(timeout)? }
            }
            Self::Plain(op) => op.encode(&context)?,
        })
    }
}

impl PlainOp {
    fn encode(self, context: &Context) -> Result<Action, Refusal> {
        let (schema, object) = (&context.schema, context.object);
        let classes = |names: Vec<String>| {
            let found = names.iter().map(|name| ClassName::Text(name).find(schema, ClassKind::Object).map(|it| it.id));
            let mut classes = found.collect::<Result<Vec<_>, _>>()?;
            classes.sort_by_key(|class| class.0);
            classes.dedup();
            Ok::<_, Refusal>(classes)
        };
        let terms = |names: Option<Vec<String>>, timeout| {
            let names: Option<Vec<_>> = names.as_ref().map(|names| names.iter().map(String::as_str).collect());
            let attributes = names.as_ref().map_or(Attributes::All, Attributes::from).among(context.classes())?;
            Ok::<_, Refusal>(Terms { attributes, timeout: patience(timeout)?, ..Terms::default() })
        };
        Ok(match self {
            Self::Subscribe { classes: names, filter, rate, form } => {
                let filter = filter.filter(|text| !text.trim().is_empty()).map(|text| {
                    let filter = text.parse::<Filter>()?;
                    filter.check(schema).map(|()| filter)
                });
                Action::Subscribe(Subscription {
                    classes: names.map_or(Ok(vec![OBJECT_ROOT, INTERACTION_ROOT]), classes)?,
                    filter: filter.transpose().map_err(|error| Refusal::invalid(format!("filter: {error}")))?,
                    period: Duration::from_secs_f64(1.0 / ranged("rate", rate.unwrap_or(10.0), 0.01, 100.0)?),
                    form,
                })
            }
            Self::Declare { classes: names } => Action::Declare(classes(names)?),
            Self::Delete {} => Action::Delete(object),
            Self::Interact { class, parameters } => {
                let class = context.class(&class, ClassKind::Interaction)?;
                Action::Interact(class.id, IntoValues::into_values(parameters)?.encode(schema, std::iter::once(class))?)
            }
            Self::Acquire { attributes, only_if_available, timeout } => {
                Action::Acquire(object, Terms { only_if_available, ..terms(attributes, timeout)? })
            }
            Self::Divest { attributes, unconditional, timeout } => {
                Action::Divest { object, terms: terms(attributes, timeout)?, unconditional }
            }
            Self::Answer { request, accept } => Action::Answer { object, request, accept },
        })
    }
}

fn patience(seconds: Option<f64>) -> Result<Duration, Refusal> {
    seconds.map_or(Ok(Terms::default().timeout), |it| ranged("timeout", it, 0.0, 600.0).map(Duration::from_secs_f64))
}

fn ranged(field: &str, value: f64, least: f64, most: f64) -> Result<f64, Refusal> {
    let refusal = || Refusal::invalid(format!("`{field}` must be from {least} to {most}, not {value}"));
    Some(value).filter(|value| (least..=most).contains(value)).ok_or_else(refusal)
}
