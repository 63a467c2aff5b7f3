//! simfed's own classes, beside RPR's: the tree, codelets, models, rights and named events.
//!
//! They are ordinary classes, so whatever replicates, stores or shows objects handles them too.

mod values;

pub use values::{RunsOn, Text, Transform};

use crate::geodesy::Geodetic;
use crate::motion::Kinematics;
use crate::resources::ResourceId;
use crate::rights::Rules;
use crate::rpr::names::names;
use crate::world::ObjectId;

/// The ids of the classes. [`NODE`](class::NODE), `MODEL`, `PERSISTENT` and `RIGHTS` can be attached to any object.
pub mod class {
    use crate::rpr::class::{INTERACTION_ROOT, OBJECT_ROOT};
    use crate::schema::ClassId;

    pub const NODE: ClassId = OBJECT_ROOT.child("Node");
    pub const CODELET: ClassId = NODE.child("Codelet");
    pub const AVATAR: ClassId = NODE.child("Avatar");
    pub const MODEL: ClassId = OBJECT_ROOT.child("Model");
    pub const PERSISTENT: ClassId = OBJECT_ROOT.child("Persistent");
    pub const RIGHTS: ClassId = OBJECT_ROOT.child("Rights");
    pub const EVENT: ClassId = INTERACTION_ROOT.child("Event");
    /// The parent of the interactions by which resources are fetched.
    pub const RESOURCE: ClassId = INTERACTION_ROOT.child("Resource");
    pub const RESOURCE_QUERY: ClassId = RESOURCE.child("ResourceQuery");
    pub const RESOURCE_OFFER: ClassId = RESOURCE.child("ResourceOffer");
    pub const RESOURCE_REQUEST: ClassId = RESOURCE.child("ResourceRequest");
    pub const RESOURCE_CHUNK: ClassId = RESOURCE.child("ResourceChunk");
}

names! {
    PARENT = "Parent": Option<ObjectId>,
    TRANSFORM = "Transform": Transform,
    PLACE = "Place": Geodetic,
    NEIGHBOURS = "Neighbours": Vec<ObjectId>,
    SCRIPT = "Script": Option<ResourceId>,
    RUNS_ON = "RunsOn": RunsOn,
    ARGUMENTS = "Arguments": Text,
    STATE = "State": Text,
    FAULT = "Fault": Text,
    PARTICIPANT = "Participant": Text,
    VIEWPOINT = "Viewpoint": Kinematics,
    MODEL_RESOURCE = "ModelResource": Option<ResourceId>,
    MODEL_SCALE = "ModelScale": f32,
    RULES = "Rules": Rules,
    EVENT_NAME = "EventName": Text,
    EVENT_TARGET = "EventTarget": Option<ObjectId>,
    EVENT_SOURCE = "EventSource": Option<ObjectId>,
    EVENT_DATA = "EventData": Text,
    RESOURCE_ID = "ResourceId": Option<ResourceId>,
    RESOURCE_SIZE = "ResourceSize": u64,
    RESOURCE_OFFSET = "ResourceOffset": u64,
    RESOURCE_DATA = "ResourceData": Vec<u8>,
}
