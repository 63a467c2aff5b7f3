//! A simulation-interoperability gateway with a capture toolkit and Prometheus metrics.
//!
//! This is the `simfed` program as a library. For your own tests, start with [`Playback`], which feeds a capture through
//! a [`Config`] with no sockets and no waiting.

mod capture;
pub mod commands;
pub mod config;
mod guest;
mod hla;
mod http;
mod hub;
mod interrupt;
mod key;
mod listeners;
mod live;
mod names;
mod output;
mod playback;
mod reload;
mod table;

pub use config::Config;
pub use hub::{Federation, Hub};
pub use playback::{Playback, PlaybackError, Sent};
