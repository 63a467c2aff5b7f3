//! A simulation-interoperability gateway with a capture toolkit and Prometheus metrics.
//!
//! This is the `simfed` program as a library. For your own tests, start with [`Playback`], which feeds a capture through
//! a [`Config`] with no sockets and no waiting. A [`Hub`] is the same gateway for those who move its datagrams and keep
//! its time themselves. A simulator that joins a federation needs only [`simfed_federation::federate`].
//!
//! This tries a filter on ten seconds of the synthetic exercise:
//!
//! ```
//! use std::time::Duration;
//!
//! use simfed::Playback;
//! use simfed_captures::Datagram;
//! use simfed_captures::synthetic::{Exercise, Scenario};
//! use simfed_federation::time::Time;
//! use simfed_pdus::dis::EntityStateView;
//!
//! let config = r#"
//!     [[dis]]
//!     name = "range"
//!     listen = "239.1.2.3:3000"
//!
//!     [[dis]]
//!     name = "air-picture"
//!     send = ["239.1.2.4:3000"]
//!     forward = 'domain == "air"'
//! "#;
//! let mut playback = Playback::new(&config.parse()?);
//! let mut exercise = Exercise::new(Scenario::default())?;
//! let (source, destination) = ("192.0.2.1:3000".parse()?, "239.1.2.3:3000".parse()?);
//! while let Some((time, payload)) = exercise.poll(Time::ZERO + Duration::from_secs(10)) {
//!     playback.feed("range", &Datagram { frame: 0, time, source, destination, payload })?;
//! }
//!
//! let states: Vec<_> = playback.sent().iter().filter_map(|sent| EntityStateView::new(&sent.payload)).collect();
//! assert!(!states.is_empty() && states.iter().all(|state| state.entity_type().domain == 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
mod quantities;
mod reload;
mod streams;
mod table;
mod transmission;

pub use config::Config;
pub use hub::{Federation, Hub};
pub use playback::{Playback, PlaybackError, Sent};
