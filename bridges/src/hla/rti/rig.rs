//! Federates in the shared world with no sockets, for tests. Each is named by its session's number.

use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::world::NodeId;

use super::*;
use crate::hla::messages::*;

const FOM: &str = "<objectModel><objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Cart</name>
    <dimensions><dimension>X</dimension><dimension>Y</dimension></dimensions>
    <attribute><name>Load</name><dataType>HLAopaqueData</dataType></attribute>
    </objectClass></objectClass></objects>
    <interactions><interactionClass><name>HLAinteractionRoot</name><interactionClass><name>Horn</name>
    <dimensions><dimension>X</dimension></dimensions></interactionClass></interactionClass></interactions>
    <dimensions><dimension><name>X</name><upperBound>100</upperBound></dimension>
    <dimension><name>Y</name><upperBound>100</upperBound></dimension></dimensions></objectModel>";

pub const NOTHING: [&str; 0] = [];

#[derive(Default)]
struct Inboxes([Vec<Callback>; 4]);

impl Outlet for Inboxes {
    fn callback(&mut self, session: SessionId, callback: &Callback) {
        self.0[session.0 as usize].push(callback.clone());
    }

    fn is_backed_up(&self, _: SessionId) -> bool {
        false
    }
}

pub struct Rig {
    pub world: World,
    rti: Rti,
    inboxes: Inboxes,
    pub cart_id: ClassId,
    pub cart: ObjectClassHandle,
    pub load: AttributeHandle,
    pub horn: InteractionClassHandle,
    pub x: DimensionHandle,
    pub y: DimensionHandle,
}

impl Rig {
    /// Federates 1 and 2 have joined, and 3 has connected.
    pub fn new() -> Self {
        Self::within(World::new(NodeId(1)))
    }

    pub fn within(mut world: World) -> Self {
        let rti = Rti::new(&mut world, RtiSettings { name: "world".into(), exercise: 1, ..Default::default() });
        let (inboxes, cart, load, horn, x, y) = Default::default();
        let mut rig = Self { world, rti, inboxes, cart_id: ClassId(0), cart, load, horn, x, y };
        (1..=3).for_each(|who| _ = rig.ok(who, Call::Connect));
        (1..=2).for_each(|who| _ = rig.ok(who, Self::joining(who)));
        let (handles, schema) = (&rig.rti.executions[&SHARED].execution.handles, rig.world.schema());
        rig.cart_id = schema.object_class("Cart").unwrap().id;
        (rig.cart, rig.load) = (handles.object_class(rig.cart_id), handles.attribute(AttributeId::of("Load")));
        rig.horn = handles.interaction_class(schema.interaction_class("Horn").unwrap().id);
        [rig.x, rig.y] = ["X", "Y"].map(|name| handles.dimension(&name.into()).unwrap());
        rig
    }

    pub fn joining(who: u8) -> Call {
        let (name, federate_type, federation) = (who.to_string(), "test".into(), "world".into());
        let modules = vec![FomModule::File { name: "carts".into(), content: FOM.into() }];
        Call::JoinFederationExecutionWithNameAndModules { name, federate_type, federation, modules }
    }

    fn call(&mut self, who: u8, call: Call) -> Result {
        let outcome = self.rti.call(&mut self.world, SessionId(who.into()), call, Time::ZERO);
        self.end_turn();
        outcome
    }

    pub fn end_turn(&mut self) {
        self.rti.deliver(&mut self.world, Time::ZERO, &mut self.inboxes);
        self.world.end_turn();
    }

    #[track_caller]
    pub fn ok(&mut self, who: u8, call: Call) -> Response {
        self.call(who, call).unwrap()
    }

    #[track_caller]
    pub fn fails(&mut self, who: u8, call: Call, exception: &str) {
        assert_eq!(self.call(who, call).unwrap_err().name, exception);
    }

    pub fn take(&mut self, who: u8) -> Vec<Callback> {
        std::mem::take(&mut self.inboxes.0[usize::from(who)])
    }

    /// The names of the callbacks, which are taken.
    pub fn told(&mut self, who: u8) -> Vec<&'static str> {
        self.take(who).iter().map(Callback::name).collect()
    }

    pub fn resign(&mut self, who: u8) {
        self.ok(who, Call::ResignFederationExecution { action: ResignAction::CancelThenDeleteThenDivest });
    }

    pub fn publish(&mut self, who: u8) {
        self.ok(who, Call::PublishObjectClassAttributes { class: self.cart, attributes: vec![self.load] });
    }

    pub fn subscribe(&mut self, who: u8) {
        self.ok(who, Call::SubscribeObjectClassAttributes { class: self.cart, attributes: vec![self.load] });
    }

    pub fn register(&mut self, who: u8) -> ObjectHandle {
        let Response::Object(object) = self.ok(who, Call::RegisterObjectInstance { class: self.cart }) else {
            panic!()
        };
        object
    }

    pub fn updating(&self, object: ObjectHandle, load: u8) -> Call {
        Call::UpdateAttributeValues { object, values: [(self.load, [load])].into_iter().collect(), tag: Tag::new() }
    }

    pub fn region(&mut self, who: u8, ranges: &[(DimensionHandle, u32, u32)]) -> RegionHandle {
        let dimensions = ranges.iter().map(|range| range.0).collect();
        let Response::Region(region) = self.ok(who, Call::CreateRegion { dimensions }) else { panic!() };
        self.shift(who, region, ranges);
        region
    }

    pub fn shift(&mut self, who: u8, region: RegionHandle, ranges: &[(DimensionHandle, u32, u32)]) {
        for &(dimension, lower, upper) in ranges {
            self.ok(who, Call::SetRangeBounds { region, dimension, bounds: RangeBounds { lower, upper } });
        }
        self.ok(who, Call::CommitRegionModifications { regions: vec![region] });
    }

    pub fn pairs(&self, region: RegionHandle) -> Vec<AttributeRegions> {
        vec![AttributeRegions { attributes: vec![self.load], regions: vec![region] }]
    }
}
