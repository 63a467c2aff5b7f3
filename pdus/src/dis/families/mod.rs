//! The bodies of the PDUs, one file per protocol family, and the table that ties them to their type numbers.

mod emissions;
mod entity;
mod entity_management;
mod environment;
mod environment_records;
mod iff;
mod information_operations;
mod live_entity;
mod logistics;
mod minefield;
mod radio;
mod simulation_management;
mod warfare;

pub use emissions::*;
pub use entity::*;
pub use entity_management::*;
pub use environment::*;
pub use environment_records::*;
pub use iff::*;
pub use information_operations::*;
pub use live_entity::*;
pub use logistics::*;
pub use minefield::*;
pub use radio::*;
use serde::{Deserialize, Serialize, Serializer};
pub use simulation_management::*;
pub use warfare::*;

use super::error::Fault;
use super::wire::{Input, Read, Write, Writer, fields, offset_of};
use super::{DecodeError, Header, Pdu, PduType, PduView};

fields! {
    /// The body of a PDU whose type is not standard.
    Unknown { pdu_type: PduType } { data: Vec<u8> };
}

/// Where in a PDU its ids are, or 0 where it has none.
#[derive(Clone, Copy)]
pub(super) struct Roles {
    /// The id that starts with the sender's simulation address.
    pub origin: u8,
    /// The id of the entity that the PDU is about.
    pub subject: u8,
}

/// The few large bodies are boxed, so that a [`Body`] is no bigger than an Entity State needs.
macro_rules! held {
    ($body:ident boxed) => { Box<$body> };
    ($body:ident $(shared)?) => { $body };
}

/// A struct converts into the variant of its own name, and not into another that shares its layout.
macro_rules! into_body {
    ($variant:ident $body:ident shared) => {};
    ($variant:ident $body:ident $(boxed)?) => {
        impl From<$body> for Body {
            #[inline]
            fn from(body: $body) -> Self {
                Self::$variant(body.into())
            }
        }
    };
}

macro_rules! bodies {
    ($($constant:ident $variant:ident($body:ident $(, $how:tt)?) $(from $origin:ident)? $(about $subject:ident)?;)*) => {
        /// What follows a PDU's header.
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(tag = "type", content = "body")]
        pub enum Body {
            $($variant(held!($body $($how)?)),)*
            Unknown(Unknown),
        }

        $(into_body!($variant $body $($how)?);)*

        impl Body {
            /// The type that the header gives this body.
            #[inline]
            pub fn pdu_type(&self) -> PduType {
                match self {
                    $(Self::$variant(_) => PduType::$constant,)*
                    Self::Unknown(body) => body.pdu_type,
                }
            }

            /// Reads the body of `input`'s PDU, and keeps nothing.
            pub(super) fn skim(input: Input<'_>) -> Result<(), Fault> {
                match input.reading.pdu.pdu_type() {
                    $(PduType::$constant => skim_as::<$body>(input),)*
                    _ => Ok(()),
                }
            }

            pub(super) fn write(&self, out: &mut Writer<'_>) -> Result<(), Fault> {
                match self {
                    $(Self::$variant(body) => body.write(out),)*
                    Self::Unknown(body) => body.data.write(out),
                }
            }

            /// Adds the `type` and `body` entries to a JSON object.
            pub(super) fn add_to<M: serde::ser::SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
                match self {
                    $(Self::$variant(body) => add_tagged(map, stringify!($variant), body),)*
                    Self::Unknown(body) => add_tagged(map, "Unknown", body),
                }
            }
        }

        impl Pdu {
            pub(super) fn read(view: PduView<'_>) -> Result<Self, DecodeError> {
                match view.pdu_type() {
                    $(PduType::$constant => read_as(view, |body: $body| Body::$variant(body.into())),)*
                    pdu_type => {
                        let body = Unknown { pdu_type, data: view.bytes()[Header::LENGTH..].to_vec() }.into();
                        Ok(Self { header: view.header(), body, trailing: Vec::new() })
                    }
                }
            }
        }

        /// Indexed by PDU type.
        pub(super) static ROLES: [Roles; 256] = {
            let mut roles = [Roles { origin: 0, subject: 0 }; 256];
            $(roles[PduType::$constant.0 as usize] = Roles {
                origin: (0 $(+ Header::LENGTH + offset_of($body::FIELDS, stringify!($origin)))?) as u8,
                subject: (0 $(+ Header::LENGTH + offset_of($body::FIELDS, stringify!($subject)))?) as u8,
            };)*
            roles
        };
    };
}

bodies! {
    ENTITY_STATE EntityState(EntityState) from entity_id about entity_id;
    FIRE Fire(Fire) from firing_id about firing_id;
    DETONATION Detonation(Detonation) from firing_id about firing_id;
    COLLISION Collision(Collision) from issuing_id about issuing_id;
    SERVICE_REQUEST ServiceRequest(ServiceRequest) from requesting_id about requesting_id;
    RESUPPLY_OFFER ResupplyOffer(ResupplyOffer) from supplying_id about supplying_id;
    RESUPPLY_RECEIVED ResupplyReceived(ResupplyOffer, shared) from receiving_id about receiving_id;
    RESUPPLY_CANCEL ResupplyCancel(ResupplyCancel) about receiving_id;
    REPAIR_COMPLETE RepairComplete(RepairComplete) from repairing_id about repairing_id;
    REPAIR_RESPONSE RepairResponse(RepairResponse) from receiving_id about receiving_id;
    CREATE_ENTITY CreateEntity(CreateEntity) from originating_id;
    REMOVE_ENTITY RemoveEntity(CreateEntity, shared) from originating_id;
    START_RESUME StartResume(StartResume) from originating_id;
    STOP_FREEZE StopFreeze(StopFreeze) from originating_id;
    ACKNOWLEDGE Acknowledge(Acknowledge) from originating_id;
    ACTION_REQUEST ActionRequest(ActionRequest) from originating_id;
    ACTION_RESPONSE ActionResponse(ActionResponse) from originating_id;
    DATA_QUERY DataQuery(DataQuery) from originating_id;
    SET_DATA SetData(Data, shared) from originating_id;
    DATA Data(Data) from originating_id;
    EVENT_REPORT EventReport(EventReport) from originating_id;
    COMMENT Comment(Comment) from originating_id;
    ELECTROMAGNETIC_EMISSION ElectromagneticEmission(ElectromagneticEmission) from entity_id about entity_id;
    DESIGNATOR Designator(Designator) from entity_id about entity_id;
    TRANSMITTER Transmitter(Transmitter, boxed) from entity_id about entity_id;
    SIGNAL Signal(Signal) from entity_id about entity_id;
    RECEIVER Receiver(Receiver) from entity_id about entity_id;
    IFF Iff(Iff) from entity_id about entity_id;
    UNDERWATER_ACOUSTIC UnderwaterAcoustic(UnderwaterAcoustic) from entity_id about entity_id;
    SUPPLEMENTAL_EMISSION SupplementalEmission(SupplementalEmission) from entity_id about entity_id;
    INTERCOM_SIGNAL IntercomSignal(Signal, shared) from entity_id about entity_id;
    INTERCOM_CONTROL IntercomControl(IntercomControl) from source_id about source_id;
    AGGREGATE_STATE AggregateState(AggregateState, boxed) from aggregate_id;
    IS_GROUP_OF IsGroupOf(IsGroupOf) from group_id;
    TRANSFER_OWNERSHIP TransferOwnership(TransferOwnership) from originating_id about entity_id;
    IS_PART_OF IsPartOf(IsPartOf) from originating_id about receiving_id;
    MINEFIELD_STATE MinefieldState(MinefieldState) from minefield_id;
    MINEFIELD_QUERY MinefieldQuery(MinefieldQuery) from requesting_id;
    MINEFIELD_DATA MinefieldData(MinefieldData, boxed) from minefield_id;
    MINEFIELD_RESPONSE_NACK MinefieldResponseNack(MinefieldResponseNack) from requesting_id;
    ENVIRONMENTAL_PROCESS EnvironmentalProcess(EnvironmentalProcess) from process_id;
    GRIDDED_DATA GriddedData(GriddedData) from simulation_id;
    POINT_OBJECT_STATE PointObjectState(PointObjectState) from object_id;
    LINEAR_OBJECT_STATE LinearObjectState(LinearObjectState) from object_id;
    AREAL_OBJECT_STATE ArealObjectState(ArealObjectState) from object_id;
    TSPI Tspi(Tspi) from entity_id about entity_id;
    APPEARANCE Appearance(LiveAppearance) from entity_id about entity_id;
    ARTICULATED_PARTS ArticulatedParts(ArticulatedParts) from entity_id about entity_id;
    LE_FIRE LeFire(LeFire) from firing_id about firing_id;
    LE_DETONATION LeDetonation(LeDetonation) from firing_id about firing_id;
    CREATE_ENTITY_R CreateEntityR(CreateEntityR) from originating_id;
    REMOVE_ENTITY_R RemoveEntityR(CreateEntityR, shared) from originating_id;
    START_RESUME_R StartResumeR(StartResumeR) from originating_id;
    STOP_FREEZE_R StopFreezeR(StopFreezeR) from originating_id;
    ACKNOWLEDGE_R AcknowledgeR(Acknowledge, shared) from originating_id;
    ACTION_REQUEST_R ActionRequestR(ActionRequestR) from originating_id;
    ACTION_RESPONSE_R ActionResponseR(ActionResponse, shared) from originating_id;
    DATA_QUERY_R DataQueryR(DataQueryR) from originating_id;
    SET_DATA_R SetDataR(SetDataR) from originating_id;
    DATA_R DataR(DataR) from originating_id;
    EVENT_REPORT_R EventReportR(EventReport, shared) from originating_id;
    COMMENT_R CommentR(Comment, shared) from originating_id;
    RECORD_R RecordR(RecordR) from originating_id;
    SET_RECORD_R SetRecordR(SetRecordR) from originating_id;
    RECORD_QUERY_R RecordQueryR(RecordQueryR) from originating_id;
    COLLISION_ELASTIC CollisionElastic(CollisionElastic) from issuing_id about issuing_id;
    ENTITY_STATE_UPDATE EntityStateUpdate(EntityStateUpdate) from entity_id about entity_id;
    DIRECTED_ENERGY_FIRE DirectedEnergyFire(DirectedEnergyFire) from firing_id about firing_id;
    ENTITY_DAMAGE_STATUS EntityDamageStatus(EntityDamageStatus) from entity_id about entity_id;
    INFORMATION_OPERATIONS_ACTION InformationOperationsAction(InformationOperationsAction) from originating_id about attacker_id;
    INFORMATION_OPERATIONS_REPORT InformationOperationsReport(InformationOperationsReport) from originating_id about attacker_id;
    ATTRIBUTE Attribute(Attribute) from origin;
}

/// Not inlined, so that the dispatch does not carry the stack frames of all the types at once.
#[inline(never)]
fn read_as<T: Read>(view: PduView<'_>, variant: impl FnOnce(T) -> Body) -> Result<Pdu, DecodeError> {
    Pdu::read_as(view, variant)
}

#[inline(never)]
fn skim_as<T: Read>(input: Input<'_>) -> Result<(), Fault> {
    nom::Finish::finish(T::read(input)).map(drop)
}

fn add_tagged<M: serde::ser::SerializeMap>(map: &mut M, name: &str, body: &impl Serialize) -> Result<(), M::Error> {
    map.serialize_entry("type", name)?;
    map.serialize_entry("body", body)
}

impl Serialize for Body {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.add_to(&mut map)?;
        serde::ser::SerializeMap::end(map)
    }
}

into_body!(Unknown Unknown);

impl Default for Body {
    fn default() -> Self {
        Self::EntityState(EntityState::default())
    }
}
