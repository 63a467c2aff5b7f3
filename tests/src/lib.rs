//! The rig for end-to-end tests of the simfed programs and for the benchmarks that span crates.

mod capture;
mod gateway;
pub mod hla;
mod hosts;
mod network;
mod program;
pub mod sites;
mod websocket;

pub use capture::datagrams_in;
pub use gateway::{Gateway, eventually, http_get, http_request, metric_in};
pub use hosts::Host;
pub use network::{Peer, bridge, free_port, group};
pub use program::{Running, corpus, corpus_root, program, sample_capture, simfed};
pub use websocket::JsonFederate;
