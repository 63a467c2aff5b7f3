//! A federation, joined as a node.

use std::time::Duration;

use foldhash::HashSet;
use simfed_federation::federate::{
    self, All, Change as News, Config, Federate, Frame, Outcome, OwnershipNotice, Request, Values,
};
use simfed_federation::rpr::class::{MUNITION_DETONATION, OBJECT_ROOT, WEAPON_FIRE};
use simfed_federation::schema::AttributeId;
use simfed_federation::vocabulary::{class, typed};
use simfed_federation::world::ObjectId;

use super::{Command, Shared, Source, Status, Translator, waiting};
use crate::scene::{Change, Effect};

/// Updates are gathered for this long, so that the window is not kept from the stage.
const TURN: Duration = Duration::from_millis(8);

struct Session<'a> {
    federate: std::sync::Arc<Federate>,
    shared: &'a Shared,
    translator: Translator,
    avatar: Option<ObjectId>,
    request: Option<Request>,
    /// Where the dragged object is to go.
    goal: Option<(ObjectId, AttributeId, Vec<u8>)>,
    /// A frame does not list a federate's own changes, so these are looked at in each.
    taken: HashSet<ObjectId>,
}

impl Source {
    /// Joins a federation. With a participant's name, it publishes an avatar.
    pub fn federation(config: Config, participant: Option<String>) -> anyhow::Result<Self> {
        let name = format!("federation {}", config.addresses.group);
        let federate = Federate::join(config)?;
        [OBJECT_ROOT, WEAPON_FIRE, MUNITION_DETONATION].into_iter().try_for_each(|it| federate.subscribe(it, All))?;
        let avatar = participant.map(|name| {
            [class::AVATAR, class::EVENT].into_iter().try_for_each(|it| federate.publish(it, All))?;
            federate.register(class::AVATAR, Values::new().with(typed::PARTICIPANT, &name.into()))
        });
        let avatar = avatar.transpose()?;
        Ok(Self::start(name, move |shared, commands| {
            let (translator, request, goal, taken) = Default::default();
            let mut session = Session { federate: federate.into(), shared, translator, avatar, request, goal, taken };
            while let Some(commands) = waiting(commands) {
                let frame = session.federate.tick()?;
                session.show(&frame);
                let outcomes: Vec<_> = commands.into_iter().map(|command| session.obey(command, &frame)).collect();
                for error in outcomes.into_iter().chain([session.drag(&frame)]).filter_map(Result::err) {
                    shared.lock().tell(error.to_string());
                }
                drop(frame);
                std::thread::sleep(TURN);
            }
            Ok(())
        }))
    }
}

impl Session<'_> {
    fn show(&mut self, frame: &Frame) {
        if self.translator.node_names.is_empty() || frame.changes().any(|it| matches!(it, News::News(_))) {
            let peers = self.federate.federates().into_iter().map(|peer| (peer.id.node, peer.name));
            self.translator.node_names = peers.chain([(self.federate.id().node, "this viewer".into())]).collect();
        }
        let (now, mut stage) = (frame.time(), self.shared.lock());
        stage.scene.set_schema(frame.schema());
        stage.status = Status::Ready;
        for change in frame.changes() {
            match change {
                News::Discovered(object) | News::Updated(federate::Update { object, .. })
                    if Some(object.id()) != self.avatar =>
                {
                    self.translator.object(&object, now, object.valid_at(), &mut stage.scene);
                }
                News::Removed(object, _) | News::LeftScope(object) => {
                    self.taken.remove(&object.id());
                    stage.scene.apply(now, Change::Gone(object.id()));
                }
                News::Interaction(it) => {
                    let parameters = || it.parameters.iter().map(|(name, bytes)| (name.id, bytes.into())).collect();
                    let effect = Effect::of(&stage.scene, it.class, parameters, now);
                    effect.into_iter().for_each(|effect| stage.scene.apply(now, Change::Effect(effect)));
                }
                // What was taken by dragging goes to whoever asks next. An asker that has left needs no answer.
                News::Ownership(OwnershipNotice::ReleaseRequested(it)) if Some(it.object) != self.avatar => {
                    let _ = self.federate.release(it.object, All);
                }
                News::Warning(text) => stage.tell(text.into()),
                _ => {}
            }
        }
        for object in self.taken.iter().filter_map(|&id| frame.object(id)) {
            self.translator.object(&object, now, object.valid_at(), &mut stage.scene);
        }
    }

    fn obey(&mut self, command: Command, frame: &Frame) -> federate::Result<()> {
        match (command, self.avatar) {
            (Command::Fetch(id), _) => {
                let federate = self.federate.clone();
                self.shared.load_model(id, move || Ok(federate.wait_for_resource(id)?));
            }
            (_, None) => {}
            (Command::Look(viewpoint), Some(avatar)) => self.federate.set(avatar, typed::VIEWPOINT, &viewpoint)?,
            (Command::Event { name, target, data }, avatar) => {
                let values = Values::new().with(typed::EVENT_NAME, &name.into()).with(typed::EVENT_DATA, &data.into());
                let values = values.with(typed::EVENT_TARGET, &Some(target)).with(typed::EVENT_SOURCE, &avatar);
                self.federate.send(class::EVENT, values)?;
            }
            (Command::Take(id, attribute), _) => {
                let Some(object) = frame.object(id).filter(|object| !object.owns(attribute)) else { return Ok(()) };
                // A DIS entity passes only whole, so every attribute must be published.
                object.classes().try_for_each(|class| self.federate.publish(class, All))?;
                self.request = Some(self.federate.acquire(id, &[attribute])?);
                self.taken.insert(id);
            }
            (Command::Move(id, attribute, value), _) => self.goal = Some((id, attribute, value)),
        }
        Ok(())
    }

    fn drag(&mut self, frame: &Frame) -> federate::Result<()> {
        if let Some(outcome) = self.request.as_mut().and_then(Request::outcome) {
            self.request = None;
            if outcome != Outcome::Granted {
                self.goal = None;
                self.shared.lock().tell(format!("The owner did not hand the object over: {outcome:?}"));
            }
        }
        match self.goal.take_if(|(id, attribute, _)| frame.object(*id).is_some_and(|it| it.owns(*attribute))) {
            Some((id, attribute, value)) => self.federate.update(id, Values::new().with_bytes(attribute, value)),
            None => Ok(()),
        }
    }
}
