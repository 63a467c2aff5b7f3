//! Those who stay connected and keep reading, and what each of them got.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use simfed_bridges::hla::messages::{Call, Callback};
use simfed_tests::hla::HlaGateway;
use simfed_tests::{Gateway, JsonFederate, Peer};
use tungstenite::Message;

use crate::traffic::{COMMENT, ENTITY_STATE, FIRE, Plan, SITE, fire_mission};

#[derive(Clone, Default)]
pub struct Tally {
    pub pdus: u64,
    /// Different states that came unaltered. A federate counts the updates of aircraft.
    pub states: u64,
    pub shots: u64,
    pub comments: u64,
    /// Aircraft, as a federate sees them.
    pub arrivals: u64,
    pub removals: u64,
    /// The entities of federates that are now active on a DIS network.
    pub ships: HashSet<Vec<u8>>,
    /// States that were altered or came again, and shots out of their turn.
    pub faults: u64,
    next_shot: u32,
}

impl Tally {
    fn count_shot(&mut self, fire_mission: &[u8]) {
        let number = u32::from_be_bytes(fire_mission.try_into().unwrap());
        self.faults += u64::from(number != self.next_shot);
        (self.shots, self.next_shot) = (self.shots + 1, number + 1);
    }

    fn count_pdu(&mut self, pdu: &[u8], plan: Plan, seen: &mut [bool]) {
        self.pdus += 1;
        match pdu[2] {
            ENTITY_STATE if (pdu[12], pdu[13]) == (0, SITE) => match plan.number_of(pdu) {
                Some(number) if !std::mem::replace(&mut seen[number as usize], true) => self.states += 1,
                _ => self.faults += 1,
            },
            ENTITY_STATE if pdu[85] & 0x80 == 0 => _ = self.ships.insert(pdu[12..18].to_vec()),
            ENTITY_STATE => _ = self.ships.remove(&pdu[12..18]),
            FIRE => self.count_shot(fire_mission(pdu)),
            COMMENT => self.comments += 1,
            _ => self.faults += 1,
        }
    }
}

/// A thread that reads for as long as this is kept.
pub struct Consumer(Arc<Mutex<Tally>>);

impl Consumer {
    fn spawn(mut read: impl FnMut(&Mutex<Tally>) + Send + 'static) -> Self {
        let tally = Arc::<Mutex<Tally>>::default();
        let weak = Arc::downgrade(&tally);
        std::thread::spawn(move || {
            while let Some(tally) = weak.upgrade() {
                read(&tally);
            }
        });
        Self(tally)
    }

    pub fn tally(&self) -> Tally {
        self.0.lock().unwrap().clone()
    }

    pub fn dis(Peer(socket): Peer, plan: Plan) -> Self {
        socket.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
        let (mut buffer, mut seen) = (vec![0; 1 << 16], vec![false; plan.states as usize]);
        Self::spawn(move |tally| {
            let length = socket.recv(&mut buffer).unwrap_or(0);
            let (mut rest, mut tally) = (&buffer[..length], tally.lock().unwrap());
            while !rest.is_empty() {
                let (pdu, later) = rest.split_at(u16::from_be_bytes([rest[8], rest[9]]).into());
                tally.count_pdu(pdu, plan, &mut seen);
                rest = later;
            }
        })
    }

    pub fn hla(gateway: &HlaGateway) -> Self {
        let mut federate = gateway.join("healthy");
        let class = federate.object_class("BaseEntity.PhysicalEntity.Platform.Aircraft");
        let spatial = federate.attribute(class, "Spatial");
        federate.subscribe(class, &[spatial]);
        let class = federate.interaction_class("WeaponFire");
        let mission = federate.parameter(class, "FireMissionIndex");
        federate.ok(Call::SubscribeInteractionClass { class });
        Self::spawn(move |tally| {
            for callback in federate.callbacks() {
                let mut tally = tally.lock().unwrap();
                match callback {
                    Callback::DiscoverObjectInstance { .. } => tally.arrivals += 1,
                    Callback::ReflectAttributeValues { .. } => tally.states += 1,
                    Callback::RemoveObjectInstance { .. } => tally.removals += 1,
                    Callback::ReceiveInteraction { values, .. } => tally.count_shot(values.get(mission).unwrap()),
                    _ => tally.faults += 1,
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        })
    }

    pub fn websocket(gateway: &Gateway) -> Self {
        let mut federate = JsonFederate::join(gateway, "healthy");
        federate.ask(json!({"op": "subscribe", "classes": ["Aircraft", "WeaponFire"], "form": "pdu"}));
        let mut known = HashSet::new();
        Self::spawn(move |tally| {
            let message: Value = match federate.socket.read() {
                Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
                Ok(_) => return,
                Err(_) => return std::thread::sleep(Duration::from_millis(100)),
            };
            let (mut tally, text) = (tally.lock().unwrap(), |value: &Value| value.as_str().unwrap().to_owned());
            match message["event"].as_str().unwrap() {
                "objects" => {
                    for object in message["objects"].as_array().unwrap() {
                        tally.states += 1;
                        tally.arrivals += u64::from(known.insert(text(&object["id"])));
                    }
                }
                "removed" => tally.removals += u64::from(known.remove(&text(&message["id"]))),
                "interaction" => tally.count_shot(fire_mission(&hex::decode(text(&message["pdu"])).unwrap())),
                "synced" => {}
                _ => tally.faults += 1,
            }
        })
    }
}
