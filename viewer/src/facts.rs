//! An object in words, for the inspector.

use serde_json::Value;
use simfed_federation::filter::Values;
use simfed_federation::geodesy::{Attitude, Euler, Geodetic};
use simfed_federation::rpr;
use simfed_federation::schema::{Class, ClassId};
use simfed_federation::time::Time;
use simfed_pdus::names::Names;

use crate::scene::{Entity, Scene};

const MOST_RELATIVES: usize = 100;
/// A longer value is given by its size, since it would be decoded in every frame.
const LONGEST_VALUE: usize = 8192;

/// Names with their values.
pub type Rows = Vec<(String, String)>;

fn rows<const N: usize>(rows: [(&str, String); N]) -> Rows {
    rows.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.into(), value)).collect()
}

/// The name of an entity's type, or of another object's class.
pub fn kind(entity: &Entity) -> String {
    match entity.details.is_entity {
        true => Names::builtin().entity_type(entity.state().entity_type()).to_string(),
        false => entity.details.class_name.clone(),
    }
}

/// Everything, under headings.
pub fn sections(scene: &Scene, index: usize, now: Time) -> [(&'static str, Rows); 4] {
    let entity = &scene.entities()[index];
    [
        ("Identity", identity(scene, index)),
        ("Motion", motion(scene, index, now).unwrap_or_default()),
        ("Other owners", entity.details.owners.clone()),
        ("Attributes", attributes(scene, entity)),
    ]
}

fn identity(scene: &Scene, index: usize) -> Rows {
    let entity = &scene.entities()[index];
    let (state, details) = (entity.state(), &entity.details);
    let of_entity = |value: &dyn ToString| if details.is_entity { value.to_string() } else { String::new() };
    let sets = details.classes.iter().skip(1).filter_map(|&class| scene.schema().class(ClassId(class)));
    let classes: Vec<_> = [&*details.class_name].into_iter().chain(sets.map(Class::leaf_name)).collect();
    rows([
        ("Name", details.name.clone().unwrap_or_default()),
        ("DIS id", of_entity(&state.entity_id())),
        ("Object", if entity.id.node == 0 { String::new() } else { entity.id.to_string() }),
        ("Type", of_entity(&state.entity_type())),
        ("Class", classes.join(", ")),
        ("Force", of_entity(&scene.tracks()[index].side.name())),
        ("Damage", of_entity(&["none", "slight", "moderate", "destroyed"][usize::from(state.appearance().damage())])),
        ("Exercise", state.pdu().exercise().to_string()),
        ("Owner", details.owner.clone()),
    ])
}

fn motion(scene: &Scene, index: usize, now: Time) -> Option<Rows> {
    let (pose, track, entity) = (scene.pose(index, now)?, &scene.tracks()[index], &scene.entities()[index]);
    let place = Geodetic::from_ecef(pose.position);
    let Attitude { heading, pitch, roll } = Attitude::from_euler(Euler::from_rotation(pose.rotation), &place);
    let degrees = |angle: f64, [plus, minus]: [char; 2]| {
        format!("{:.5}° {}", angle.abs(), if angle < 0.0 { minus } else { plus })
    };
    let (speed, reckoned) = (pose.velocity.length(), track.position(now).distance(track.motion.position));
    let [pitch, roll] = [pitch, roll].map(|angle| (angle * 10.0).round() / 10.0 + 0.0);
    Some(rows([
        ("Latitude", degrees(place.latitude, ['N', 'S'])),
        ("Longitude", degrees(place.longitude, ['E', 'W'])),
        ("Height", format!("{:.1} m", (place.height * 10.0).round() / 10.0 + 0.0)),
        ("Heading", format!("{heading:.1}°")),
        ("Pitch, roll", format!("{pitch:.1}°, {roll:.1}°")),
        ("Speed", format!("{speed:.1} m/s, {:.0} kt", speed * 3600.0 / 1852.0)),
        ("Last heard", format!("{:.1} s ago", now.seconds_since(entity.heard_at).max(0.0))),
        ("Extrapolated", format!("{reckoned:.1} m, algorithm {}", track.motion.algorithm.0)),
    ]))
}

fn attributes(scene: &Scene, entity: &Entity) -> Rows {
    let (schema, details, state) = (scene.schema(), &entity.details, entity.state());
    // A gateway's own class is unknown here, and its entities still have what their type implies.
    let implied = details.is_entity.then(|| rpr::entity_class(state.entity_type()));
    let classes = details.classes.iter().map(|&class| ClassId(class)).chain(implied);
    let known = classes.filter_map(|class| schema.class(class)).flat_map(Class::attributes).filter_map(|attribute| {
        let carried = || details.is_entity.then(|| rpr::read_attribute(state, attribute.id))?.map(Into::into);
        let bytes = details.value(attribute.id).or_else(carried)?;
        let json = (bytes.len() <= LONGEST_VALUE).then(|| schema.to_json(attribute, &bytes).ok()).flatten();
        Some((attribute.name.clone(), json.map_or_else(|| format!("{} bytes", bytes.len()), |json| plain(&json, 0))))
    });
    let mut rows: Rows = known.chain(details.foreign.iter().cloned()).collect();
    rows.sort();
    rows.dedup();
    rows
}

/// JSON without its quotes and its outer brackets.
fn plain(value: &Value, depth: usize) -> String {
    let list = |items: Vec<String>| match (items.join(", "), depth) {
        (list, _) if list.is_empty() => "none".into(),
        (list, 0) => list,
        (list, _) => format!("({list})"),
    };
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if let Some(float) = number.as_f64().filter(|it| it.fract() != 0.0) => {
            ((float * 1e6).round() / 1e6 + 0.0).to_string()
        }
        Value::Array(items) => list(items.iter().map(|item| plain(item, depth + 1)).collect()),
        Value::Object(fields) => {
            list(fields.iter().map(|(name, it)| format!("{name} {}", plain(it, depth + 1))).collect())
        }
        _ => value.to_string(),
    }
}

/// An object's parent and its children.
pub fn relatives(scene: &Scene, index: usize) -> Vec<(&'static str, &Entity)> {
    let entity = &scene.entities()[index];
    let parent = entity.details.parent().and_then(|id| scene.entity(id)).map(|parent| ("Parent", parent));
    parent.into_iter().chain(scene.children(entity.id).map(|child| ("Child", child)).take(MOST_RELATIVES)).collect()
}
