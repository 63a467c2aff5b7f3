//! The world in JSON: federates that connect over WebSocket, and the edits of the HTTP API.
//!
//! The work has two sides. The [`JsonBridge`] lives with the world, and only copies objects and applies encoded values.
//! Parsing, trigonometry and writing JSON are left to whichever thread has the client:
//!
//! | Way | Client's side | World's side | Client's side | World's side |
//! |---|---|---|---|---|
//! | In | [`Command::parse`] | [`Command::look_up`] | [`Command::encode`] | [`JsonBridge::obey`] |
//! | Out | | [`JsonBridge::collect`] | [`Writer::write`] | |
//!
//! For [slight](Command::slight) updates the second crossing would cost more than the encoding, which the world's side does.

mod actor;
mod client;
mod command;
mod draft;
mod editor;
mod entity;
mod feed;
mod refusal;
mod shown;
mod writer;

use std::task::Waker;

use simfed_federation::rights::UserKey;
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, World};

use self::client::Client;
pub use self::command::{Command, Order};
pub use self::draft::{Context, Creation, Draft, Edit};
pub use self::editor::{Editor, Write};
pub use self::feed::{Batch, MOST_EVENTS};
pub use self::refusal::{Fault, Refusal};
pub use self::shown::{ShownObject, class_name};
pub use self::writer::Writer;

/// The most clients at once. Each reads every change.
pub const MOST_CLIENTS: usize = 256;

/// What the bridge has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonCounts {
    /// Connected now.
    pub clients: usize,
    pub commands: u64,
    /// Commands that failed.
    pub refusals: u64,
    pub states: u64,
    pub events: u64,
    /// Events that did not fit a client's queue.
    pub dropped: u64,
}

/// The world's side of every JSON client.
#[derive(Debug)]
pub struct JsonBridge {
    /// The one member behind all edits through the HTTP API.
    pub editor: Editor,
    key: Option<UserKey>,
    clients: Vec<Client>,
    counts: JsonCounts,
}

impl JsonBridge {
    /// A bridge whose clients all act as the user with this key.
    pub fn new(world: &mut World, key: Option<UserKey>) -> Self {
        Self { editor: Editor::new(world, key.clone()), key, clients: Vec::new(), counts: JsonCounts::default() }
    }

    /// Joins a client to the world. `bell` is woken when [`Self::collect`] has something sooner than it last said.
    pub fn connect(
        &mut self,
        world: &mut World,
        name: &str,
        exercise: Option<u8>,
        bell: Waker,
    ) -> Result<FederateId, Refusal> {
        if self.clients.len() >= MOST_CLIENTS {
            return Err(Refusal::new(Fault::Full, format!("at most {MOST_CLIENTS} clients can be connected")));
        }
        let client = Client::join(world, name, self.key.clone(), exercise, bell);
        let id = client.id();
        self.clients.push(client);
        Ok(id)
    }

    /// Resigns a client.
    pub fn disconnect(&mut self, world: &mut World, client: FederateId, now: Time) {
        self.clients.extract_if(.., |it| it.id() == client).for_each(|client| client.resign(world, now));
    }

    /// Carries out a client's command. The reply comes with its events.
    pub fn obey(&mut self, world: &mut World, client: FederateId, order: Order, now: Time) {
        if let Some(client) = self.clients.iter_mut().find(|it| it.id() == client) {
            client.obey(world, order, now, &mut self.counts);
        }
    }

    /// Takes the next piece of what a client is to be sent.
    pub fn collect(&mut self, world: &World, client: FederateId, now: Time) -> Option<Batch> {
        Some(self.clients.iter_mut().find(|it| it.id() == client)?.collect(world, now, &mut self.counts))
    }

    /// Lets every client read what has changed.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        self.editor.deliver(world, now);
        for client in &mut self.clients {
            client.deliver(world, now, &mut self.counts);
        }
    }

    pub fn counts(&self) -> JsonCounts {
        JsonCounts { clients: self.clients.len(), ..self.counts }
    }
}
