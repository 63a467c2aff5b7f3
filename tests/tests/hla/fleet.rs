//! A federation execution of its own for each test, with the classes of `fleet.xml`, on a gateway that tests share.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use simfed_bridges::hla::messages::*;
use simfed_tests::hla::{Federate, HlaGateway, module};

pub const FOM: &str = include_str!("fleet.xml");
pub const RELIABLE: TransportationHandle = TransportationHandle::RELIABLE;
pub const BEST_EFFORT: TransportationHandle = TransportationHandle::BEST_EFFORT;

/// It ends when no test holds it.
#[derive(Clone)]
pub struct SharedGateway(Arc<Mutex<HlaGateway>>);

impl SharedGateway {
    pub fn get() -> Self {
        static RUNNING: Mutex<Weak<Mutex<HlaGateway>>> = Mutex::new(Weak::new());
        static USES: AtomicU32 = AtomicU32::new(0);
        let mut running = RUNNING.lock().unwrap();
        // A gateway holds only so many executions.
        let has_room = !USES.fetch_add(1, Ordering::Relaxed).is_multiple_of(12);
        let gateway = running.upgrade().filter(|_| has_room).unwrap_or_else(|| Arc::new(HlaGateway::start("").into()));
        *running = Arc::downgrade(&gateway);
        Self(gateway)
    }

    pub fn connect(&self) -> Federate {
        self.0.lock().unwrap().connect()
    }
}

pub fn unique_name() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("execution {}", NEXT.fetch_add(1, Ordering::Relaxed))
}

pub fn create(federation: &str, modules: impl Into<Vec<FomModule>>) -> Call {
    Call::CreateFederationExecutionWithModules { federation: federation.into(), modules: modules.into() }
}

/// A module with these tables.
pub fn tables(xml: &str) -> FomModule {
    module(&format!("<objectModel>{xml}</objectModel>"))
}

pub fn tag(text: &str) -> Tag {
    Tag::from_slice(text.as_bytes())
}

pub fn values<H: Copy + PartialEq + Default>(pairs: &[(H, &str)]) -> Values<H> {
    pairs.iter().copied().collect()
}

pub fn resign(action: ResignAction) -> Call {
    Call::ResignFederationExecution { action }
}

/// The names of a federate's callbacks so far.
pub fn told(federate: &mut Federate) -> Vec<&'static str> {
    federate.callbacks().iter().map(Callback::name).collect()
}

pub struct Fleet {
    pub gateway: SharedGateway,
    pub name: String,
    pub vehicle: ObjectClassHandle,
    pub truck: ObjectClassHandle,
    pub privilege: AttributeHandle,
    pub position: AttributeHandle,
    pub fuel: AttributeHandle,
    pub cargo: AttributeHandle,
    pub order: InteractionClassHandle,
    pub urgent: InteractionClassHandle,
    pub text: ParameterHandle,
    pub deadline: ParameterHandle,
}

impl Fleet {
    /// A new execution, with federates named `0`, `1` and so on.
    pub fn with<const N: usize>() -> (Self, [Federate; N]) {
        Self::with_switches("")
    }

    pub fn with_switches<const N: usize>(switches: &str) -> (Self, [Federate; N]) {
        Self::with_tables(&format!("<switches>{switches}</switches>"), "")
    }

    pub fn with_tables<const N: usize>(xml: &str, time_type: &str) -> (Self, [Federate; N]) {
        let (gateway, name) = (SharedGateway::get(), unique_name());
        let mut federates = [(); N].map(|()| gateway.connect());
        let (federation, modules, time_type) = (name.clone(), vec![module(FOM), tables(xml)], time_type.into());
        federates[0].ok(Call::CreateFederationExecutionWithModulesAndTime { federation, modules, time_type });
        federates.iter_mut().zip(0..).for_each(|(it, number)| _ = it.join(&name, &format!("{number}"), []));
        let first = &mut federates[0];
        let (truck, urgent) = (first.object_class("Vehicle.Truck"), first.interaction_class("Order.Urgent"));
        let [privilege, position, fuel, cargo] =
            ["HLAprivilegeToDeleteObject", "Position", "Fuel", "Cargo"].map(|name| first.attribute(truck, name));
        let [text, deadline] = ["Text", "Deadline"].map(|name| first.parameter(urgent, name));
        let (vehicle, order) = (first.object_class("Vehicle"), first.interaction_class("Order"));
        let fleet =
            Self { gateway, name, vehicle, truck, privilege, position, fuel, cargo, order, urgent, text, deadline };
        (fleet, federates)
    }

    pub fn all(&self) -> Vec<AttributeHandle> {
        vec![self.position, self.fuel, self.cargo]
    }

    /// Has all publish and subscribe to trucks, and the first register one. Their callbacks so far are discarded.
    pub fn shared_truck<const N: usize>(&self, mut federates: [&mut Federate; N]) -> ObjectHandle {
        for federate in &mut federates {
            federate.publish(self.truck, &self.all());
            federate.subscribe(self.truck, &self.all());
        }
        let truck = federates[0].register(self.truck);
        federates.into_iter().for_each(|federate| drop(federate.callbacks()));
        truck
    }
}

/// A reflection with no time and no regions.
pub fn reflection(
    object: ObjectHandle,
    pairs: &[(AttributeHandle, &str)],
    text: &str,
    transportation: TransportationHandle,
    from: &Federate,
) -> Callback {
    let (values, tag, producer) = (values(pairs), tag(text), from.handle);
    Callback::ReflectAttributeValues { object, values, tag, transportation, producer, regions: None }
}
