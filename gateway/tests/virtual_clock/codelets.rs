//! Codelets on one gateway and on several, with the real scripts' thread and a virtual clock.

mod api;
mod examples;
mod limits;
mod placement;

use std::time::Duration;

use serde_json::Value;
use simfed::{Config, Hub};
use simfed_bridges::dis::{Arrival, NetworkNames};
use simfed_federation::codelets::{CodeletStatus, Standing};
use simfed_federation::replication::Settings;
use simfed_federation::resources::{Resource, ResourceId};
use simfed_federation::rights::UserKey;
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::{RunsOn, class, typed};
use simfed_federation::world::{Member, NodeId, Object, ObjectId, Registration, Succession, World};
use simfed_pdus::dis::{Body, Pdu};

use crate::rig::{SIMULATOR, START};

const DIS: &str = "[[dis]]\nlisten = '239.0.0.1:3000'\n";

fn trusted_key() -> UserKey {
    UserKey::from_secret([1; 32])
}

/// A gateway that acts as the trusted user.
fn trusting(text: &str) -> Config {
    let mut config: Config = text.parse().unwrap();
    (config.rights.key, config.rights.trusted) = (Some(trusted_key()), vec![trusted_key().user()]);
    config
}

struct Node {
    hub: Hub,
    /// Stands for the gateway's API: codelets write through it.
    editor: Member,
}

/// Gateways that federate if there are several. A killed one is `None`.
struct Site {
    nodes: Vec<Option<Node>>,
    now: Time,
    /// What the DIS bridges have sent.
    sent: Vec<(Time, Vec<u8>)>,
}

impl Site {
    fn of(configs: &[Config]) -> Self {
        let node = |(config, number): (&Config, u64)| {
            let mut hub = Hub::new(config, NodeId(number));
            if configs.len() > 1 {
                let name = Some(format!("network {number}"));
                let network = NetworkNames { hears: name.clone(), sends: name, sources: Vec::new() };
                hub.federate(Settings::default(), &[network][..config.dis.len()], START);
            }
            let editor = hub.world.join("editor");
            hub.world.act_as(editor, Some(trusted_key()));
            hub.codelets.add_partner(editor);
            Some(Node { hub, editor })
        };
        let mut site = Self { nodes: configs.iter().zip(1..).map(node).collect(), now: START, sent: Vec::new() };
        site.wait(if configs.len() > 1 { 2.0 } else { 0.01 });
        site
    }

    /// One gateway with a DIS bridge, and these lines in `[scripts]`.
    fn with(scripts: &str) -> Self {
        Self::of(&[trusting(&format!("{DIS}[scripts]\n{scripts}"))])
    }

    fn new() -> Self {
        Self::with("")
    }

    fn hub(&self, node: usize) -> &Hub {
        &self.nodes[node].as_ref().unwrap().hub
    }

    fn hubs(&mut self) -> impl Iterator<Item = &mut Hub> {
        self.nodes.iter_mut().flatten().map(|node| &mut node.hub)
    }

    fn wait(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        while self.now < end {
            let (now, mut datagrams, mut sent) = (self.now, Vec::new(), Vec::new());
            for hub in self.hubs() {
                while hub.codelets.next_deadline() <= now {
                    hub.on_time(now);
                }
                if let Some(federation) = &mut hub.federation {
                    federation.replica.transmit(&hub.world, now, |_, bytes| (datagrams.push(bytes.to_vec()), true).1);
                }
                for bridge in hub.dis.bridges_mut() {
                    sent.extend(bridge.outbox.iter().map(|payload| (now, payload.to_vec())));
                    bridge.outbox.clear();
                }
            }
            self.sent.append(&mut sent);
            let next = self.hubs().map(|hub| hub.next_deadline()).fold(end, Time::min);
            let soon = now + Duration::from_millis(1);
            let now = if datagrams.is_empty() { next.max(soon) } else { soon }.min(end);
            for hub in self.hubs() {
                hub.receive_native(datagrams.iter().map(Vec::as_slice), now);
                hub.on_time(now);
            }
            self.now = now;
        }
    }

    fn edit<T>(&mut self, node: usize, change: impl FnOnce(&mut World, Member, Time) -> T) -> T {
        let Node { hub, editor } = self.nodes[node].as_mut().unwrap();
        let result = change(&mut hub.world, *editor, self.now);
        hub.end_turn(self.now);
        result
    }

    /// An object of the editor's, which outlives its gateway.
    fn create(&mut self, node: usize, class: ClassId, name: Option<&str>) -> ObjectId {
        self.edit(node, |world, editor, now| {
            world.publish(editor, class, None).unwrap();
            let new = Registration { name, succession: Succession::Adopt, ..Registration::of(class) };
            let id = world.register(editor, new, now).unwrap();
            world.unpublish(editor, class);
            id
        })
    }

    fn set(&mut self, node: usize, id: ObjectId, values: &[(AttributeId, Vec<u8>)]) {
        let values: Vec<_> = values.iter().map(|(attribute, value)| (*attribute, &value[..])).collect();
        self.edit(node, |world, editor, now| world.update(editor, id, &values, now, now).unwrap());
    }

    fn upload(&mut self, node: usize, script: &str) -> (AttributeId, Vec<u8>) {
        let resources = &mut self.nodes[node].as_mut().unwrap().hub.resources;
        let id: ResourceId = resources.add(Resource::new(script.to_owned().into())).unwrap();
        (typed::SCRIPT.id, typed::SCRIPT.encode(&Some(id)))
    }

    fn attach(&mut self, node: usize, host: ObjectId, script: &str, runs_on: RunsOn, arguments: Value) -> ObjectId {
        let codelet = self.create(node, class::CODELET, None);
        let values = [
            self.upload(node, script),
            (typed::PARENT.id, typed::PARENT.encode(&Some(host))),
            (typed::RUNS_ON.id, typed::RUNS_ON.encode(&runs_on)),
            (typed::ARGUMENTS.id, typed::ARGUMENTS.encode(&arguments.to_string().into())),
        ];
        self.set(node, codelet, &values);
        codelet
    }

    /// Starts a script on the first gateway, on a new aircraft.
    fn run(&mut self, script: &str) -> ObjectId {
        let host = self.create(0, simfed_federation::rpr::class::AIRCRAFT, None);
        let codelet = self.attach(0, host, script, RunsOn::Owner, Value::Null);
        self.wait(0.05);
        codelet
    }

    fn status(&self, node: usize, codelet: ObjectId) -> CodeletStatus {
        let hub = self.hub(node);
        hub.codelets.statuses(&hub.world, codelet).next().filter(|status| status.id == codelet).unwrap()
    }

    /// What a codelet that is still running on the first gateway has printed.
    fn log(&self, codelet: ObjectId) -> Vec<String> {
        let status = self.status(0, codelet);
        assert_eq!(status.standing, Standing::Running, "{}", status.reason);
        status.log
    }

    /// Why a codelet has failed on the first gateway, which its `Fault` must say too.
    fn fault(&self, codelet: ObjectId) -> String {
        let status = self.status(0, codelet);
        assert_eq!(status.standing, Standing::Failed, "{status:?}");
        assert_eq!(self.object(0, codelet).get(typed::FAULT).unwrap().0, status.reason);
        status.reason
    }

    fn object(&self, node: usize, id: ObjectId) -> &Object {
        self.hub(node).world.object(id).unwrap()
    }

    fn state(&self, node: usize, codelet: ObjectId) -> Value {
        serde_json::from_str(&self.object(node, codelet).get(typed::STATE).unwrap().0).unwrap()
    }

    /// A simulator sends a PDU to a gateway's bridge.
    fn say(&mut self, node: usize, body: impl Into<Body>) {
        let payload = Pdu::new(7, 1, self.now.into(), body).to_bytes().unwrap();
        let arrival = Arrival { source: SIMULATOR.parse().unwrap(), time: self.now, frame: None, payload: &payload };
        self.nodes[node].as_mut().unwrap().hub.receive_dis(0, arrival);
    }
}
