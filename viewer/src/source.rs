//! Where a scene comes from. Each live source has a thread that keeps a shared [`Stage`] up to date.

mod capture;
mod dis;
mod federation;
mod gateway;
mod translator;

use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use simfed_federation::motion::Kinematics;
use simfed_federation::resources::ResourceId;
use simfed_federation::schema::{AttributeId, Schema};
use simfed_federation::time::{Clock, Time};
use simfed_federation::world::ObjectId;

use crate::recording::Recording;
use crate::scene::{Change, Scene};
use crate::shapes::Model;
pub use dis::DisNetwork;
pub use gateway::GatewayAddress;
pub use translator::Translator;

const MOST_COMMANDS: usize = 1024;
const MOST_NOTICES: usize = 16;

/// What takes changes.
pub trait Sink {
    /// The scene that the changes so far have made.
    fn scene(&self) -> &Scene;
    fn set_schema(&mut self, schema: &Schema);
    fn take(&mut self, now: Time, change: Change<'_>);
}

impl Sink for Scene {
    fn scene(&self) -> &Scene {
        self
    }

    fn set_schema(&mut self, schema: &Schema) {
        Scene::set_schema(self, schema);
    }

    fn take(&mut self, now: Time, change: Change<'_>) {
        self.apply(now, change);
    }
}

/// How a source is doing.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Starting,
    /// The share of a capture that has been read.
    Indexing(f32),
    Ready,
    /// It is trying again, after this.
    Retrying(String),
    /// It has stopped for good.
    Failed(String),
}

/// What a source's thread and the window share.
#[derive(Debug, Default)]
pub struct Stage {
    pub scene: Scene,
    pub status: Status,
    /// Messages for the user, which the window takes.
    pub notices: Vec<String>,
    /// The answers to [`Command::Fetch`].
    pub models: Vec<(ResourceId, Result<Model, String>)>,
    /// A capture, once it has been indexed.
    pub recording: Option<Recording>,
}

impl Stage {
    pub fn tell(&mut self, notice: String) {
        if self.notices.len() < MOST_NOTICES {
            self.notices.push(notice);
        }
    }
}

/// A stage with its lock, and the clock of its live times.
#[derive(Clone, Debug)]
pub struct Shared(Arc<(Mutex<Stage>, Clock)>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Stage> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Time {
        self.0.1.now()
    }

    /// Gets and decodes a model on a thread of its own.
    fn load_model<B: AsRef<[u8]>>(&self, id: ResourceId, get: impl FnOnce() -> anyhow::Result<B> + Send + 'static) {
        // A small file can take hundreds of megabytes to decode, so models take turns.
        static TURN: Mutex<()> = Mutex::new(());
        let shared = self.clone();
        std::thread::spawn(move || {
            let model = get().and_then(|bytes| {
                let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
                crate::models::decode(bytes.as_ref(), None)
            });
            shared.lock().models.push((id, model.map_err(|error| format!("{error:#}"))));
        });
    }
}

/// What the viewer asks of a federation or a gateway. All but `Fetch` are a participant's.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Fetch(ResourceId),
    /// Moves the avatar.
    Look(Kinematics),
    /// An `Event` from the avatar. `data` is JSON.
    Event {
        name: &'static str,
        target: ObjectId,
        data: String,
    },
    /// Asks for the ownership of an attribute.
    Take(ObjectId, AttributeId),
    /// Sets that attribute, as soon as it is ours.
    Move(ObjectId, AttributeId, Vec<u8>),
}

/// The commands that wait, or `None` once the viewer has closed and all have been taken.
fn waiting(commands: &Receiver<Command>) -> Option<Vec<Command>> {
    match commands.try_recv() {
        Err(TryRecvError::Disconnected) => None,
        first => Some(first.into_iter().chain(commands.try_iter()).collect()),
    }
}

/// An open source. Dropping it ends its thread, and resigns from a federation.
#[derive(Debug)]
pub struct Source {
    /// What it is, for the title.
    pub name: String,
    pub shared: Shared,
    commands: Option<SyncSender<Command>>,
    /// Only one that has goodbyes to say is waited for.
    thread: Option<JoinHandle<()>>,
}

impl Source {
    /// A source that its caller fills.
    pub fn empty(name: String) -> Self {
        let shared = Shared(Arc::new((Mutex::default(), Clock::start())));
        Self { name, shared, commands: None, thread: None }
    }

    fn start(
        name: String,
        run: impl FnOnce(&Shared, &Receiver<Command>) -> anyhow::Result<()> + Send + 'static,
    ) -> Self {
        let (mut source, (commands, receiver)) = (Self::empty(name), mpsc::sync_channel(MOST_COMMANDS));
        let shared = source.shared.clone();
        source.commands = Some(commands);
        source.thread = Some(std::thread::spawn(move || {
            if let Err(error) = run(&shared, &receiver) {
                shared.lock().status = Status::Failed(format!("{error:#}"));
            }
        }));
        source
    }

    fn detached(mut self) -> Self {
        self.thread = None;
        self
    }

    /// Says whether the command was taken. It is not if there is no one to ask, or the source is far behind.
    pub fn send(&self, command: Command) -> bool {
        self.commands.as_ref().is_some_and(|commands| commands.try_send(command).is_ok())
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.commands = None;
        // If the thread has panicked, it has said so itself.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
