//! Bridges between the simfed world and foreign protocols.
//!
//! A bridge is a federate of a [`World`](simfed_federation::world::World). It has no sockets and no clock: it is
//! handed datagrams and the time, and leaves what it wants sent in an outbox.
//!
//! | Module | Protocol | Start with | Feature |
//! |---|---|---|---|
//! | [`dis`] | DIS, with the checker of its traffic | [`dis::Networks`] | |
//! | [`json`] | JSON over WebSocket and HTTP | [`json::JsonBridge`] | |
//! | `hla` | An RTI for the HLA 4 Federate Protocol | `hla::session::Sessions`, `hla::rti::Rti` | `hla` |
//! | `sites` | Links between sites, over Zenoh | `sites::Sites`, `sites::Transport` | `sites` |
//!
//! Whoever drives them works in turns: give one bridge its input, let every bridge `deliver`, and end the world's turn.
//! Call `on_time` at each `next_deadline`. The `Hub` of the `simfed` crate does so for all of them.
//!
//! This passes a PDU from one DIS network to another that numbers the exercise differently:
//!
//! ```
//! use simfed_bridges::dis::check::Checker;
//! use simfed_bridges::dis::{Arrival, Networks, Settings};
//! use simfed_federation::time::Time;
//! use simfed_federation::world::{NodeId, World};
//! use simfed_pdus::dis::{EntityId, EntityState, Pdu, PduView, Timestamp};
//!
//! let mut world = World::new(NodeId(1));
//! let range = Settings { name: "range".into(), ..Settings::default() };
//! let lab = Settings { name: "lab".into(), exercise: Some(1), wire_exercise: Some(7), ..Settings::default() };
//! let mut networks = Networks::new(&mut world, [range, lab], Checker::new(Default::default()));
//!
//! let tank = EntityState { entity_id: EntityId::new(1, 2, 3), ..EntityState::default() };
//! let (datagram, now) = (Pdu::new(7, 1, Timestamp(0), tank).to_bytes()?, Time::ZERO);
//! let arrival = Arrival { source: "192.0.2.1:3000".parse()?, time: now, frame: None, payload: &datagram };
//! networks.receive(&mut world, 0, arrival);
//! networks.deliver(&mut world, now);
//! world.end_turn();
//!
//! assert_eq!(world.entity_count(), 1);
//! let [range, lab] = networks.bridges() else { unreachable!() };
//! assert_eq!(range.outbox.iter().count(), 0);
//! assert_eq!(PduView::new(lab.outbox.iter().next().unwrap())?.exercise(), 7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod counters;
pub mod dis;
#[cfg(feature = "hla")]
pub mod hla;
pub mod json;
#[cfg(feature = "site-links")]
pub mod sites;
