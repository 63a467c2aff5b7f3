//! `/api/entities`.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use simfed_federation::geodesy::{Attitude, Geodetic};
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr;
use simfed_federation::schema::{ClassId, Schema};
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, Object, ObjectId, Owner};
use simfed_pdus::dis::{Appearance, EntityId, EntityType, Force, Marking};
use simfed_pdus::names::Names;
use utoipa::{IntoParams, ToSchema};

use super::scan::{Paging, passes, read_filter};
use super::{Api, Failure};
use crate::hub::Hub;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// An expression of the filter language, judged at the dead-reckoned position.
    filter: Option<String>,
    /// The page's size: 1,000 by default, and never more than 100,000.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<std::num::NonZeroUsize>,
    /// The `next` of the page before.
    next: Option<usize>,
}

#[derive(ToSchema)]
#[schema(as = EntityPage)]
#[expect(dead_code, reason = "it describes what `scan` writes")]
pub(super) struct Page {
    entities: Vec<Entity>,
    next: Option<String>,
}

/// What is copied out of the world. The trigonometry and the text are left to the HTTP thread.
struct Row {
    id: ObjectId,
    class: ClassId,
    exercise: u8,
    dis_id: EntityId,
    marking: Marking,
    entity_type: EntityType,
    force: Force,
    appearance: Appearance,
    motion: Kinematics,
    elapsed: f64,
    age: f64,
    stale: bool,
    owner: Owner,
    updated_by: FederateId,
    federate: Option<String>,
}

impl Row {
    fn of(hub: &Hub, object: &Object, now: Time) -> Option<Self> {
        let state = object.entity_state()?;
        let (motion, elapsed) = (Kinematics::from(state), now.seconds_since(object.valid_at()).max(0.0));
        Some(Self {
            id: object.id(),
            class: object.class(),
            exercise: object.exercise(),
            dis_id: state.entity_id(),
            marking: state.marking(),
            entity_type: state.entity_type(),
            force: state.force(),
            appearance: state.appearance(),
            motion,
            elapsed,
            age: now.seconds_since(object.heard_at()),
            stale: hub.world.is_stale(object),
            owner: object.owner(rpr::attribute::SPATIAL),
            updated_by: object.updated_by(),
            federate: hub.node_name(object.updated_by().node).map(String::from),
        })
    }
}

#[derive(Serialize, ToSchema)]
struct Entity {
    #[schema(value_type = String)]
    id: ObjectId,
    #[schema(value_type = String)]
    dis_id: EntityId,
    exercise: u8,
    marking: String,
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    entity_type: EntityType,
    type_name: String,
    class: Option<String>,
    force: u8,
    damage: u8,
    ecef: [f64; 3],
    latitude: f64,
    longitude: f64,
    height: f64,
    heading: f64,
    pitch: f64,
    roll: f64,
    speed: f64,
    owner: String,
    via: Option<String>,
    federate: Option<String>,
    age: f64,
    /// The link to its site is lost.
    stale: bool,
}

impl Entity {
    fn new(row: Row, schema: &Schema, federates: &[(FederateId, String)], names: &Names) -> Self {
        let motion = row.motion.after(row.elapsed);
        let place = Geodetic::from_ecef(motion.position);
        let Attitude { heading, pitch, roll } = Attitude::from_euler(motion.orientation, &place);
        Self {
            id: row.id,
            dis_id: row.dis_id,
            exercise: row.exercise,
            marking: row.marking.text().into_owned(),
            entity_type: row.entity_type,
            type_name: names.entity_type(row.entity_type).to_string(),
            class: schema.class(row.class).map(|class| class.leaf_name().into()),
            force: row.force.0,
            damage: row.appearance.damage(),
            ecef: motion.position.to_array(),
            latitude: place.latitude,
            longitude: place.longitude,
            height: place.height,
            heading,
            pitch,
            roll,
            speed: motion.velocity.length(),
            owner: row.owner.to_string(),
            via: federates.iter().find(|(id, _)| *id == row.updated_by).map(|(_, name)| name.clone()),
            federate: row.federate,
            age: row.age,
            stale: row.stale,
        }
    }
}

/// Lists entities, dead-reckoned to now.
#[utoipa::path(get, path = "/api/entities", params(Parameters), responses((status = OK, body = Page)))]
pub(super) async fn list_entities(
    State(api): State<Api>,
    parameters: Result<Query<Parameters>, QueryRejection>,
) -> Result<Response, Failure> {
    let Query(Parameters { filter, limit, next }) = parameters?;
    let context = api.gateway.ask(|station| {
        let world = &station.hub.world;
        (world.schema().clone(), world.federates().map(|(id, name)| (id, name.to_owned())).collect::<Vec<_>>())
    });
    let (schema, federates) = context.await?;
    let filter = read_filter(filter, &schema)?;
    let copy = move |hub: &Hub, object: &Object, now| {
        passes(&hub.world, object, filter.as_ref(), now).then(|| Row::of(hub, object, now))?
    };
    let names = api.names.clone();
    let show = move |row| Entity::new(row, &schema, &federates, &names);
    Ok(api.scan("entities", Paging { limit, next }, copy, show))
}
