//! Federates that call the RTI directly, each call in a turn of its own.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_bridges::hla::messages::*;
use simfed_bridges::hla::rti::{Rti, RtiSettings};
use simfed_bridges::hla::{Outlet, SessionId};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};
use simfed_tests::hla::module;

use super::cost;
use crate::machine::sized;

const UNITS: usize = sized(20_000);
const OBJECTS: usize = 20;
/// The side of the square that each object's region has to itself, on average. A region's own side is the same.
const PLOT: u32 = 100;
const REFLECT: &str = "ReflectAttributeValues";
const DISCOVER: &str = "DiscoverObjectInstance";

/// The classes `Cart0` onwards, each with ten attributes, and the interaction `Horn`.
fn fom(classes: usize) -> FomModule {
    let class = |class| {
        let attribute =
            |it| format!("<attribute><name>Load{class}x{it}</name><dataType>HLAopaqueData</dataType></attribute>");
        let attributes: String = (0..10).map(attribute).collect();
        format!(
            "<objectClass><name>Cart{class}</name>\
            <dimensions><dimension>X</dimension><dimension>Y</dimension></dimensions>{attributes}</objectClass>"
        )
    };
    let dimension = |name| format!("<dimension><name>{name}</name><upperBound>1000000</upperBound></dimension>");
    module(&format!(
        "<objectModel><objects><objectClass><name>HLAobjectRoot</name>{}</objectClass></objects>\
        <interactions><interactionClass><name>HLAinteractionRoot</name>\
        <interactionClass><name>Horn</name></interactionClass></interactionClass></interactions>\
        <dimensions>{}</dimensions></objectModel>",
        (0..classes).map(class).collect::<String>(),
        ["X", "Y"].map(dimension).concat()
    ))
}

/// How many callbacks of each name have come.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, usize>);

impl Outlet for Tally {
    fn callback(&mut self, _: SessionId, callback: &Callback) {
        *self.0.entry(callback.name()).or_default() += 1;
    }

    fn is_backed_up(&self, _: SessionId) -> bool {
        false
    }
}

struct Rig {
    world: World,
    rti: Rti,
    now: Time,
    tally: Tally,
    class: ObjectClassHandle,
    load: AttributeHandle,
}

/// The value in the response to a call.
macro_rules! ask {
    ($rig:expr, $who:expr, $call:expr, $kind:ident) => {{
        let call = $call;
        let Response::$kind(value) = $rig.call($who, call) else { panic!("the response is of another kind") };
        value
    }};
}

impl Rig {
    /// Federates 0 and 1 publish `Cart0`.
    fn new(federates: usize, classes: usize) -> Self {
        let mut world = World::new(NodeId(1));
        let rti = Rti::new(
            &mut world,
            RtiSettings { name: "world".into(), exercise: 1, fom_folder: None, report_file: None },
        );
        let (tally, class, load) = Default::default();
        let mut rig = Self { world, rti, now: Time::ZERO, tally, class, load };
        (0..federates).for_each(|who| rig.join(who, if who == 0 { vec![fom(classes)] } else { Vec::new() }));
        let class = ask!(rig, 0, Call::GetObjectClassHandle { name: "Cart0".into() }, ObjectClass);
        let load = ask!(rig, 0, Call::GetAttributeHandle { class, name: "Load0x0".into() }, Attribute);
        (0..2).for_each(|who| _ = rig.call(who, Call::PublishObjectClassAttributes { class, attributes: vec![load] }));
        Self { class, load, ..rig }
    }

    fn join(&mut self, who: usize, modules: Vec<FomModule>) {
        let (name, federate_type, federation) = (who.to_string(), "benchmark".into(), "world".into());
        self.call(who, Call::Connect);
        self.call(who, Call::JoinFederationExecutionWithNameAndModules { name, federate_type, federation, modules });
    }

    fn call(&mut self, who: usize, call: Call) -> Response {
        let response = self.rti.call(&mut self.world, SessionId(who as u64), call, self.now).unwrap();
        self.end_turn();
        response
    }

    fn end_turn(&mut self) {
        self.rti.deliver(&mut self.world, self.now, &mut self.tally);
        self.world.end_turn();
    }

    /// Lets subscribers finish discovering.
    fn settle(&mut self) {
        while self.rti.next_deadline() != Time::NEVER {
            self.now += Duration::from_millis(1);
            self.world.on_time(self.now);
            self.end_turn();
        }
    }

    fn subscribe(&mut self, who: usize) {
        self.call(who, Call::SubscribeObjectClassAttributes { class: self.class, attributes: vec![self.load] });
    }

    fn register(&mut self, count: usize) -> Vec<ObjectHandle> {
        (0..count).map(|_| ask!(self, 0, Call::RegisterObjectInstance { class: self.class }, Object)).collect()
    }

    fn update(&mut self, who: usize, object: ObjectHandle) {
        let values = [(self.load, [7; 100])].into_iter().collect();
        self.call(who, Call::UpdateAttributeValues { object, values, tag: Tag::new() });
    }

    fn told(&self, callback: &str) -> usize {
        self.tally.0.get(callback).copied().unwrap_or(0)
    }

    /// The cost of each of the callbacks that `work` must cause.
    fn cost_of(&mut self, callback: &str, count: usize, work: impl FnOnce(&mut Self)) -> f64 {
        let before = self.told(callback);
        let nanos = cost(count, || work(self));
        assert_eq!(self.told(callback) - before, count, "{callback}");
        nanos
    }

    fn cost_of_updates(&mut self, subscribers: usize) -> f64 {
        (1..=subscribers).for_each(|who| self.subscribe(who));
        let (objects, updates) = (self.register(OBJECTS), UNITS / subscribers);
        self.cost_of(REFLECT, updates * subscribers, |rig| {
            objects.iter().cycle().take(updates).for_each(|&object| rig.update(0, object));
        })
    }
}

pub fn reflections(federates: usize) -> f64 {
    Rig::new(federates, 1).cost_of_updates(federates - 1)
}

pub fn updates(federates: usize) -> f64 {
    Rig::new(federates, 1).cost_of_updates(1)
}

pub fn updates_in_fom(classes: usize) -> f64 {
    Rig::new(2, classes).cost_of_updates(1)
}

pub fn merging(classes: usize) -> f64 {
    let (mut rig, modules) = (Rig::new(2, 1), vec![fom(classes)]);
    let nanos = cost(classes, || rig.join(2, modules));
    rig.call(2, Call::GetObjectClassHandle { name: format!("Cart{}", classes - 1) });
    nanos
}

pub fn discoveries(federates: usize) -> f64 {
    let (mut rig, objects) = (Rig::new(federates, 1), UNITS / federates);
    (1..federates).for_each(|who| rig.subscribe(who));
    let both = rig.cost_of("RemoveObjectInstance", objects * (federates - 1), |rig| {
        for object in rig.register(objects) {
            rig.update(0, object);
            rig.call(0, Call::DeleteObjectInstance { object, tag: Tag::new() });
        }
    });
    both / 2.0
}

pub fn interactions(federates: usize) -> f64 {
    let mut rig = Rig::new(federates, 1);
    let class = ask!(rig, 0, Call::GetInteractionClassHandle { name: "Horn".into() }, InteractionClass);
    rig.call(0, Call::PublishInteractionClass { class });
    rig.call(1, Call::SubscribeInteractionClass { class });
    let send = || Call::SendInteraction { class, values: Default::default(), tag: Tag::new() };
    rig.cost_of("ReceiveInteraction", UNITS, |rig| (0..UNITS).for_each(|_| _ = rig.call(0, send())))
}

/// Every federate regulates and is constrained. Each asks for the next whole time, plus its share of the `spread`.
fn advances(federates: usize, spread: f64, request: fn(LogicalTime) -> Call) -> f64 {
    let (mut rig, rounds) = (Rig::new(federates, 1), UNITS / federates);
    for who in 0..federates {
        rig.call(who, Call::EnableTimeRegulation { lookahead: Interval(1e-6_f64.to_bits()) });
        rig.call(who, Call::EnableTimeConstrained);
    }
    let round = |rig: &mut Rig, round: usize| {
        for who in 0..federates {
            let time = round as f64 + spread * who as f64 / federates as f64;
            rig.call(who, request(LogicalTime(time.to_bits())));
        }
    };
    round(&mut rig, 1);
    rig.cost_of("TimeAdvanceGrant", rounds * federates, |rig| (0..rounds).for_each(|it| round(rig, it + 2)))
}

pub fn advances_in_step(federates: usize) -> f64 {
    advances(federates, 0.0, |time| Call::TimeAdvanceRequest { time })
}

pub fn advances_in_turn(federates: usize) -> f64 {
    advances(federates, 1.0, |time| Call::TimeAdvanceRequest { time })
}

pub fn advances_to_messages(federates: usize) -> f64 {
    advances(federates, 1.0, |time| Call::NextMessageRequest { time })
}

/// Two federates pass an attribute to and fro, and update another object after each time.
pub fn transfers(federates: usize) -> f64 {
    let (mut rig, count) = (Rig::new(federates, 1), UNITS / 10);
    (0..2).for_each(|who| rig.subscribe(who));
    let ([object, other], load) = (rig.register(2).try_into().unwrap(), rig.load);
    rig.cost_of("AttributeOwnershipAcquisitionNotification", count, |rig| {
        for (from, to) in [(0, 1), (1, 0)].into_iter().cycle().take(count) {
            let (attributes, tag) = (vec![load], Tag::new());
            rig.call(to, Call::AttributeOwnershipAcquisition { object, attributes: attributes.clone(), tag });
            rig.call(from, Call::AttributeOwnershipDivestitureIfWanted { object, attributes, tag: Tag::new() });
            rig.update(0, other);
        }
    })
}

pub fn late_join(objects: usize) -> f64 {
    let mut rig = Rig::new(2, 1);
    rig.register(objects);
    rig.cost_of(DISCOVER, objects, |rig| {
        rig.join(2, Vec::new());
        rig.subscribe(2);
        rig.settle();
    })
}

/// Federate 0's objects each have a region, and federate 1 subscribes with one. The ground grows with their number.
struct Field {
    rig: Rig,
    dimensions: [DimensionHandle; 2],
    side: u32,
    random: fastrand::Rng,
}

impl Field {
    /// Gives the objects with their regions, and the subscriber's region.
    fn new(regions: usize) -> (Self, Vec<(ObjectHandle, RegionHandle)>, RegionHandle) {
        let mut rig = Rig::new(2, 1);
        let dimensions = ["X", "Y"].map(|name| ask!(rig, 0, Call::GetDimensionHandle { name: name.into() }, Dimension));
        let (class, load, side) = (rig.class, rig.load, PLOT * regions.isqrt() as u32);
        let mut field = Self { rig, dimensions, side, random: fastrand::Rng::with_seed(1) };
        let pairs = |region| vec![AttributeRegions { attributes: vec![load], regions: vec![region] }];
        let register = |_| {
            let region = field.region(0);
            (
                ask!(field.rig, 0, Call::RegisterObjectInstanceWithRegions { class, pairs: pairs(region) }, Object),
                region,
            )
        };
        let (objects, view) = ((0..regions).map(register).collect(), field.region(1));
        field.rig.call(1, Call::SubscribeObjectClassAttributesWithRegions { class, pairs: pairs(view), active: true });
        field.rig.settle();
        (field, objects, view)
    }

    fn region(&mut self, who: usize) -> RegionHandle {
        let region = ask!(self.rig, who, Call::CreateRegion { dimensions: self.dimensions.into() }, Region);
        self.shift(who, region);
        region
    }

    /// Moves a region to anywhere.
    fn shift(&mut self, who: usize, region: RegionHandle) {
        for dimension in self.dimensions {
            let lower = self.random.u32(..self.side);
            let bounds = RangeBounds { lower, upper: lower + PLOT };
            self.rig.call(who, Call::SetRangeBounds { region, dimension, bounds });
        }
        self.rig.call(who, Call::CommitRegionModifications { regions: vec![region] });
    }
}

pub fn update_regions(regions: usize) -> f64 {
    let ((mut field, objects, _), moves) = (Field::new(regions), UNITS);
    let nanos = cost(moves, || {
        for &(object, region) in objects.iter().cycle().take(moves) {
            field.shift(0, region);
            field.rig.update(0, object);
        }
    });
    assert!((1..moves / 10).contains(&field.rig.told(REFLECT)), "the regions select a few of the updates");
    nanos
}

pub fn subscription_regions(regions: usize) -> f64 {
    let ((mut field, _, view), moves) = (Field::new(regions), regions / 10);
    let nanos = cost(moves, || (0..moves).for_each(|_| field.shift(1, view)));
    assert!((moves..regions / 2).contains(&field.rig.told(DISCOVER)), "each move discovers a few objects");
    nanos
}
