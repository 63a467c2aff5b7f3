//! What became of an entity on each bridge, and which setting decides it.

use serde::Serialize;
use simfed_federation::rpr;
use simfed_federation::time::Time;
use simfed_federation::world::{DisKey, Object, ObjectId, Owner, World};
use simfed_pdus::dis::{EntityId, Marking};
use utoipa::ToSchema;

use super::absences::{Absence, Cause};
use super::{Bridge, Networks};

/// An entity as a user names it: by DIS id, by object id, or by marking in any letter case.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    entity: Option<EntityId>,
    object: Option<ObjectId>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        Self { text: text.into(), entity: text.parse().ok(), object: text.parse().ok().filter(|_| text.len() == 32) }
    }

    fn names(&self, entity: EntityId, marking: &Marking) -> bool {
        self.entity == Some(entity) || marking.text().trim().eq_ignore_ascii_case(&self.text)
    }

    /// The object's DIS key and marking, if the object is the one asked for.
    pub fn find(&self, object: &Object) -> Option<(DisKey, String)> {
        let state = object.entity_state()?;
        let is_named = self.object == Some(object.id()) || object.given_name() == Some(&self.text);
        let key = object.dis_key().filter(|_| is_named || self.names(state.entity_id(), &state.marking()))?;
        Some((key, state.marking().text().into_owned()))
    }
}

/// What became of an entity in one direction of one bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// It comes in here.
    Heard,
    Forwarded,
    NeverHeard,
    OtherExercise,
    Filtered,
    TimedOut,
    Deactivated,
    OwnedElsewhere,
    /// The world is full, so it is forwarded but not listed.
    NotTracked,
    /// The bridge has no address for this direction.
    NotConnected,
    /// Another gateway of the federation works this network.
    Standby,
}

/// One bridge's account of one entity.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Explanation {
    pub bridge: String,
    pub fate: Fate,
    pub message: String,
    /// The setting of this bridge to change, if one is in the way.
    pub setting: Option<&'static str>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
}

impl Networks {
    /// The entities that were heard but are not in the world, and answer to `query`, with their markings. It
    /// searches one part of the places up to [`MOST_ABSENCES`](super::MOST_ABSENCES).
    pub fn absent(&self, query: &Query, part: std::ops::Range<usize>) -> impl Iterator<Item = (DisKey, String)> {
        let named = self.absences.search(part, |key, absence| query.names(key.entity, &absence.marking));
        named.map(|(key, absence)| (key, absence.marking.text().into_owned()))
    }

    /// Each bridge's account of an entity. With no key, of one that no bridge has heard.
    pub fn explain(&self, world: &World, key: Option<DisKey>, now: Time) -> Vec<Explanation> {
        let explain = |(index, bridge): (usize, &Bridge)| {
            let absence = key.and_then(|key| self.absences.get(index, key));
            let object = key.and_then(|key| world.entity(key));
            // An entity that is back in the world by another way is explained as it is now.
            let absence =
                absence.filter(|absence| object.is_none() || now.since(absence.at) < bridge.settings.moving_timeout);
            let (fate, setting, message, at) = match (key, object, absence) {
                (_, Some(object), _) if object.updated_by() == world.federate_id(bridge.member) => heard(object, now),
                (Some(key), _, Some(absence)) if object.is_none() || absence.is_refusal() => {
                    absent(bridge, key, absence, object, now)
                }
                (_, Some(object), _) => from_twin(bridge, object).unwrap_or_else(|| outgoing(world, bridge, object)),
                (_, None, _)
                    if let Some(duty) = &bridge.duty
                        && !duty.hearing.is_working() =>
                {
                    standby("Not taken in here", duty.hearing.holder())
                }
                (Some(_), None, _) => {
                    let message = "Never heard here. The bridge that heard it says why it is not in the world.";
                    (Fate::NeverHeard, None, message.into(), None)
                }
                (None, None, _) => never_heard(bridge),
            };
            Explanation { bridge: bridge.settings.name.clone(), fate, message, setting, at }
        };
        self.bridges.iter().enumerate().map(explain).collect()
    }
}

type Account = (Fate, Option<&'static str>, String, Option<Time>);

fn heard(object: &Object, now: Time) -> Account {
    let message = format!(
        "Heard here, last {:.1} s ago. Nothing is sent back to the network that it came from.",
        now.seconds_since(object.heard_at())
    );
    (Fate::Heard, None, message, Some(object.heard_at()))
}

fn standby(what: &str, holder: Option<&str>) -> Account {
    let message = match holder {
        Some(holder) => format!(
            "{what}: this bridge stands by while the gateway {holder:?} works its network, so ask there. \
             If that gateway is on another network, tell the two apart with `network`."
        ),
        None => format!("{what}: this bridge stands by while the gateway joins or leaves the federation."),
    };
    (Fate::Standby, Some("network"), message, None)
}

/// The account of an entity that another gateway heard on this bridge's network.
fn from_twin(bridge: &Bridge, object: &Object) -> Option<Account> {
    let duty = bridge.duty.as_ref().filter(|duty| object.is_simulated() && duty.is_twin(object.updated_by()))?;
    let message = "Heard on this network by another gateway. Nothing is sent back to the network that it came from.";
    Some(match duty.hearing.is_working() {
        true => (Fate::Heard, None, message.into(), Some(object.heard_at())),
        false => standby("It is on this network, but not taken in here", duty.hearing.holder()),
    })
}

fn never_heard(bridge: &Bridge) -> Account {
    let datagrams = bridge.counters.received.datagrams;
    let (setting, message) = if !bridge.settings.listens {
        (None, "Never heard here, since this bridge only sends, and no other bridge passes it on.".into())
    } else if datagrams == 0 {
        (Some("listen"), "Never heard here, and nothing else has been either. Check `listen` and `interface`, and the firewall; `simfed scan` shows who is sending.".into())
    } else {
        (
            Some("listen"),
            format!(
                "Never heard among the {datagrams} datagrams here. If it is on this network, check that its simulator sends to the address in `listen`."
            ),
        )
    };
    (Fate::NeverHeard, setting, message, None)
}

fn absent(bridge: &Bridge, key: DisKey, absence: &Absence, object: Option<&Object>, now: Time) -> Account {
    let settings = &bridge.settings;
    let ago = now.seconds_since(absence.at);
    let from = absence.sender.map(|sender| format!(" from {sender}")).unwrap_or_default();
    let heard = format!("Heard{from} {ago:.1} s ago");
    let (fate, setting, message) = match absence.cause {
        Cause::OtherExercise => {
            let carried = settings.exercise_out(settings.exercise.unwrap_or(key.exercise));
            let setting = if settings.wire_exercise.is_some() { "wire_exercise" } else { "exercise" };
            let message = format!(
                "{heard} in exercise {}, but this bridge carries only {carried}. Change `{setting}`, or the simulator's exercise id.",
                key.exercise
            );
            (Fate::OtherExercise, Some(setting), message)
        }
        Cause::Rejected => {
            let filter = settings.accept.as_ref().map(ToString::to_string).unwrap_or_default();
            (Fate::Filtered, Some("accept"), format!("{heard}, and stopped by `accept = '{filter}'`."))
        }
        Cause::TimedOut { stationary } => {
            let (setting, timeout) = if stationary {
                ("stationary_timeout", settings.stationary_timeout)
            } else {
                ("timeout", settings.moving_timeout)
            };
            let message = format!(
                "Timed out {ago:.1} s ago, after {} s with nothing{from}. If its heartbeat is slower than that, raise `{setting}`.",
                timeout.as_secs_f64()
            );
            (Fate::TimedOut, Some(setting), message)
        }
        Cause::Deactivated => (Fate::Deactivated, None, format!("{heard}, when its simulator deactivated it.")),
        Cause::OwnedElsewhere => {
            let owner = object.map_or(Owner::UNCLAIMED, |object| object.owner(rpr::attribute::SPATIAL));
            (
                Fate::OwnedElsewhere,
                None,
                format!(
                    "{heard}, but its id belongs to federate {owner}, so those updates do not count. Give the simulator other site and application numbers."
                ),
            )
        }
        Cause::NoRoom => (
            Fate::NotTracked,
            Some("max_objects"),
            format!("{heard} and forwarded, but not listed, because the world is full. Raise `max_objects`."),
        ),
    };
    (fate, setting, message, Some(absence.at))
}

fn outgoing(world: &World, bridge: &Bridge, object: &Object) -> Account {
    let settings = &bridge.settings;
    let (fate, setting, message) = if !settings.sends {
        (Fate::NotConnected, Some("send"), "Not sent here, because this bridge has no `send` address.".into())
    } else if let Some(carried) = settings.exercise.filter(|&exercise| exercise != object.exercise()) {
        let message = format!("Not sent here: it is in exercise {}, and `exercise` is {carried}.", object.exercise());
        (Fate::OtherExercise, Some("exercise"), message)
    } else if let Some(filter) = settings.forward.as_ref().filter(|_| !world.is_in_scope(bridge.member, object)) {
        (Fate::Filtered, Some("forward"), format!("Not sent here: stopped by `forward = '{filter}'`."))
    } else if let Some(duty) = bridge.duty.as_ref().filter(|duty| !duty.sending.is_working()) {
        return standby("Not sent from here", duty.sending.holder());
    } else {
        let version = settings.version.or(object.entity_state().map(|state| state.pdu().version())).unwrap_or(7);
        let exercise = settings.exercise_out(object.exercise());
        let message = format!(
            "Forwarded here in exercise {exercise}, as DIS version {version}. A receiver that expects others needs `wire_exercise` or `version`."
        );
        (Fate::Forwarded, None, message)
    };
    (fate, setting, message, (fate == Fate::Forwarded).then_some(object.heard_at()))
}
