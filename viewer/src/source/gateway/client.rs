//! The viewer's side of the gateway's JSON protocol, with no socket and no clock.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use simfed_federation::rpr::{self, Directory, Key};
use simfed_federation::schema::{Attribute, AttributeId, Class, Schema};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::{class, typed};
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::PduView;

use crate::scene::{Change, Details, Effect, Scene};
use crate::source::{Command, Stage, Status};

/// How many times a second the gateway may send an object.
const RATE: u32 = 20;

/// Any event. Each kind has only some of the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    event: String,
    id: String,
    objects: Vec<Object>,
    pdu: String,
    #[serde(rename = "ref")]
    reference: String,
    outcome: String,
    request: Value,
    error: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Object {
    id: String,
    class: String,
    sets: Vec<String>,
    name: Option<String>,
    exercise: u8,
    owner: String,
    owners: Map<String, Value>,
    age: f64,
    pdu: Option<String>,
    attributes: Map<String, Value>,
}

#[derive(Debug)]
pub struct Client {
    schema: Schema,
    /// The built-in attributes. The others stay JSON.
    attributes: HashMap<AttributeId, Attribute>,
    outbox: Vec<Value>,
    avatar: Option<String>,
    /// What this client has taken, by the objects' ids.
    held: HashSet<String>,
    /// Where the dragged object is to go.
    goal: Option<(String, Value)>,
}

impl Client {
    pub fn new(participant: Option<String>) -> Self {
        let schema = Schema::builtin();
        let attributes = schema.classes().flat_map(Class::attributes).map(|it| (it.id, it.clone())).collect();
        let avatar = participant.map(
            |name| json!({"op": "publish", "ref": "avatar", "class": "Avatar", "attributes": {"Participant": name}}),
        );
        let classes = ["HLAobjectRoot", "WeaponFire", "MunitionDetonation"];
        let subscription = json!({"op": "subscribe", "classes": classes, "form": "pdu", "rate": RATE});
        let outbox = avatar.into_iter().chain([subscription]).collect();
        Self { schema, attributes, outbox, avatar: None, held: HashSet::default(), goal: None }
    }

    /// The commands that wait, as one message.
    pub fn take_message(&mut self) -> Option<String> {
        if let Some((object, attributes)) = self.goal.take_if(|(object, _)| self.held.contains(object)) {
            self.outbox.push(json!({"op": "update", "object": object, "attributes": attributes}));
        }
        (!self.outbox.is_empty()).then(|| Value::from(std::mem::take(&mut self.outbox)).to_string())
    }

    pub fn obey(&mut self, command: Command) {
        let Some(avatar) = &self.avatar else { return };
        let as_json = |id: AttributeId, bytes: &[u8]| {
            let attribute = &self.attributes[&id];
            json!({ &attribute.name: self.schema.to_json(attribute, bytes).unwrap_or_default() })
        };
        let message = match command {
            Command::Look(viewpoint) => {
                let attributes = as_json(typed::VIEWPOINT.id, &typed::VIEWPOINT.encode(&viewpoint));
                json!({"op": "update", "object": avatar, "attributes": attributes})
            }
            Command::Event { name, target, data } => json!({"op": "interact", "class": "Event", "parameters": {
                "EventName": name, "EventTarget": target, "EventSource": avatar, "EventData": data,
            }}),
            Command::Take(id, attribute) if !self.held.contains(&id.to_string()) => {
                json!({"op": "acquire", "ref": id, "object": id, "attributes": [self.attributes[&attribute].name]})
            }
            Command::Move(id, attribute, value) => {
                self.goal = Some((id.to_string(), as_json(attribute, &value)));
                return;
            }
            Command::Take(..) | Command::Fetch(_) => return,
        };
        self.outbox.push(message);
    }

    pub fn take_event(&mut self, event: Event, now: Time, stage: &mut Stage) {
        let scene = &mut stage.scene;
        match &*event.event {
            "objects" => event.objects.into_iter().for_each(|object| _ = self.show(object, now, scene)),
            "synced" => stage.status = Status::Ready,
            "removed" => {
                self.held.remove(&event.id);
                event.id.parse().into_iter().for_each(|id| scene.apply(now, Change::Gone(id)));
            }
            "interaction" => {
                effect(&event.pdu, now, scene).into_iter().for_each(|it| scene.apply(now, Change::Effect(it)))
            }
            "lost" => _ = self.held.remove(&event.id),
            // What was taken by dragging goes to whoever asks next.
            "release-requested" | "change-requested" => {
                let accept = event.event == "release-requested" && Some(&event.id) != self.avatar.as_ref();
                self.outbox
                    .push(json!({"op": "answer", "object": event.id, "request": event.request, "accept": accept}));
            }
            "reply" if !event.error.is_null() && event.outcome.is_empty() => {
                stage.tell(format!("The gateway refused: {}", text(&event.error)))
            }
            "reply" if event.reference == "avatar" => {
                event.id.parse().into_iter().for_each(|id| scene.apply(now, Change::Gone(id)));
                self.avatar = Some(event.id);
            }
            "reply" if event.outcome == "granted" => _ = self.held.insert(event.reference),
            "reply" => {
                self.goal = None;
                stage.tell(format!("The owner did not hand the object over: {}", event.outcome));
            }
            _ => {}
        }
    }

    fn show(&self, object: Object, now: Time, scene: &mut Scene) -> Option<()> {
        let id: ObjectId = object.id.parse().ok().filter(|_| Some(&object.id) != self.avatar.as_ref())?;
        let image = object.pdu.as_ref().map(hex::decode).transpose().ok()?;
        let known = scene.entity(id).map(|entity| &*entity.details);
        let sets = std::iter::once(&object.class).chain(&object.sets);
        let classes = sets.map(|name| self.schema.object_class(name).map_or(rpr::class::OBJECT_ROOT, |class| class.id));
        let classes: Vec<_> = classes.collect();
        let is_node = classes.iter().any(|&it| self.schema.is_a(it, class::NODE))
            || [typed::PARENT.name, typed::PLACE.name].iter().any(|&it| object.attributes.contains_key(it));
        (image.is_some() || known.is_some() || is_node).then_some(())?;

        let mut details = Details {
            classes: classes.iter().map(|class| class.0).collect(),
            class_name: object.class,
            name: object.name,
            is_entity: image.is_some(),
            owners: object.owners.iter().map(|(name, owner)| (name.clone(), text(owner))).collect(),
            owner: object.owner,
            // Only what has changed is sent.
            values: known.map(|it| it.values.clone()).unwrap_or_default(),
            foreign: known.map(|it| it.foreign.clone()).unwrap_or_default(),
            ..Details::default()
        };
        for (name, value) in object.attributes {
            let id = AttributeId::of(&name);
            match self.attributes.get(&id).and_then(|attribute| self.schema.from_json(attribute, &value).ok()) {
                Some(bytes) => put(&mut details.values, id.0, bytes),
                None => put(&mut details.foreign, name, value.to_string()),
            }
        }
        let is_simulated = details.owner.starts_with("dis:");
        let details = Box::new(details.interpreted(is_simulated));
        let image = image.unwrap_or_else(|| details.stand_in(object.exercise));
        let true_at = now - Duration::try_from_secs_f64(object.age).unwrap_or_default();
        scene.apply(now, Change::State { id, true_at, image: &image });
        scene.apply(now, Change::Details(id, details));
        Some(())
    }
}

fn put<K: PartialEq, V>(list: &mut Vec<(K, V)>, key: K, value: V) {
    list.retain(|(other, _)| *other != key);
    list.push((key, value));
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn effect(pdu: &str, now: Time, scene: &Scene) -> Option<Effect> {
    let bytes = hex::decode(pdu).ok()?;
    let pdu = PduView::new(&bytes).ok()?;
    let parameters = || rpr::read_parameters(pdu, &Ids(scene, pdu.exercise())).unwrap_or_default();
    Effect::of(scene, rpr::pdu_class(pdu), parameters, now)
}

/// Names the entities of one exercise by their object ids.
struct Ids<'a>(&'a Scene, u8);

impl Directory for Ids<'_> {
    fn exercise(&self) -> u8 {
        self.1
    }

    fn name(&self, key: Key) -> Option<String> {
        let from_federate = || self.0.entities().iter().find(|entity| entity.state().entity_id() == key.host);
        self.0.entity(key.object_id(self.1)).or_else(from_federate).map(|entity| entity.id.to_string())
    }

    fn key(&self, name: &str) -> Option<Key> {
        Some(Key::entity(self.0.entity(name.parse().ok()?)?.state().entity_id()))
    }

    fn transmitter(&self, _: u64) -> Option<Key> {
        None
    }
}
