//! The JSON bridge. A step is a client's number and its message, or a wait.

use std::task::Waker;
use std::time::Duration;

use simfed_bridges::json::{Command, Writer};
use simfed_federation::world::NodeId;
use simfed_pdus::names::Names;

use crate::node::Node;
use crate::steps::{self, Choices};

const SESSIONS: &str = include_str!("json.txt");

pub fn seeds() -> Vec<Vec<u8>> {
    SESSIONS.split("\n\n").map(|session| steps::join(&Vec::from_iter(session.lines().map(Vec::from)))).collect()
}

pub fn check(input: &[u8]) -> usize {
    let (mut node, mut writer) = (Node::with_replica(NodeId(1), 0), Writer::new(Names::builtin().clone()));
    let clients = ["a", "b"].map(|name| node.json.connect(&mut node.world, name, None, Waker::noop().clone()).unwrap());
    for mut step in steps::split(input).map(Choices) {
        let client = step.one(&clients);
        if step.0.is_empty() {
            node.wait(Duration::from_secs(6));
        }
        for command in Command::parse(step.0) {
            let context = command.look_up(&node.world, node.now);
            node.json.obey(&mut node.world, client, command.encode(context), node.now);
            node.end_turn();
        }
        node.now += Duration::from_millis(100);
        for client in clients {
            for message in writer.write(node.json.collect(&node.world, client, node.now).unwrap()) {
                assert!(serde_json::from_str::<serde_json::Value>(&message).expect(&message)["event"].is_string());
            }
        }
    }
    for client in clients {
        node.json.disconnect(&mut node.world, client, node.now);
    }
    node.settle();
    for state in node.world.objects().filter_map(|object| object.entity_state()) {
        state.pdu().validate().unwrap();
    }
    (node.json.counts().commands - node.json.counts().refusals) as usize
}
