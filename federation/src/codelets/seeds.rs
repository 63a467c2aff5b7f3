//! The objects and codelets that a node starts with.

use foldhash::{HashMap, HashSet};

use super::{Codelets, Seed};
use crate::resources::ResourceId;
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::ClassId;
use crate::time::Time;
use crate::vocabulary::attribute::{ARGUMENTS, PARENT, RUNS_ON, SCRIPT};
use crate::vocabulary::{class, typed};
use crate::world::{Object, ObjectId, Registration, Terms, World, WorldError};

impl Codelets {
    /// Queues the seeds that differ from the `old` ones, and deletes what was made for those that have gone.
    pub(super) fn replace_seeds(&mut self, world: &mut World, old: &[Seed], now: Time) {
        let is_unsown: HashSet<_> = self.unsown.iter().map(Seed::name).collect();
        let old: HashMap<_, _> = old.iter().map(|seed| (seed.name(), seed)).collect();
        let is_due = |seed: &&Seed| old.get(&seed.name()) != Some(seed) || is_unsown.contains(&seed.name());
        self.unsown = self.settings.seeds.iter().filter(is_due).cloned().collect();
        let names: HashSet<_> = self.settings.seeds.iter().flat_map(|seed| [seed.name(), seed.host.clone()]).collect();
        let is_wanted = |id: &ObjectId| world.object(*id).is_some_and(|object| names.contains(&*object.name()));
        for id in self.sown.extract_if(.., |id| !is_wanted(id)).collect::<Vec<_>>() {
            // It may have gone, or be another's by now.
            let _ = world.delete(self.writer(world, id, PRIVILEGE_TO_DELETE), id, now);
        }
    }

    pub(super) fn sow(&mut self, world: &mut World, seed: &Seed, now: Time) {
        if let Err(refusal) = self.plant(world, seed, now) {
            self.announce(seed.name(), format!("cannot be made: {refusal}"), true);
        }
    }

    /// What the store or another node has brought is kept, with its state, and given the script as it is now.
    fn plant(&mut self, world: &mut World, seed: &Seed, now: Time) -> Result<(), WorldError> {
        // A short name such as "face" parses as an id too.
        let id = seed.host.parse().ok().filter(|id: &ObjectId| id.to_string() == seed.host);
        let host = match id.or_else(|| world.object_named(&seed.host).map(Object::id)) {
            Some(host) => host,
            None => {
                let host = self.create_named(world, seed, seed.class, &seed.host, now)?;
                self.write(world, host, &seed.values, now, now)?;
                host
            }
        };
        let mut values = vec![
            (PARENT, typed::PARENT.encode(&Some(host))),
            (SCRIPT, typed::SCRIPT.encode(&Some(ResourceId::of(&seed.script.source)))),
            (RUNS_ON, typed::RUNS_ON.encode(&seed.runs_on)),
            (ARGUMENTS, typed::ARGUMENTS.encode(&seed.arguments.as_str().into())),
        ];
        let Some(codelet) = world.object_named(&seed.name()) else {
            let codelet = self.create_named(world, seed, class::CODELET, &seed.name(), now)?;
            return self.write(world, codelet, &values, now, now);
        };
        values.retain(|(attribute, value)| codelet.value(*attribute).is_none_or(|old| old != &value[..]));
        let (id, is_current) = (codelet.id(), values.is_empty());
        let terms = Terms { attributes: Some(Vec::new()), values, ..Terms::default() };
        if is_current { Ok(()) } else { self.acquire(world, id, terms, now).map(drop) }
    }

    fn create_named(
        &mut self,
        world: &mut World,
        seed: &Seed,
        class: ClassId,
        name: &str,
        now: Time,
    ) -> Result<ObjectId, WorldError> {
        let (id, new) = (world.reserve_ids(1), Registration::of(class));
        let new = Registration { name: Some(name), exercise: seed.exercise, ..new };
        self.create(world, id, new, seed.is_persistent, now)?;
        self.sown.extend((!seed.is_persistent).then_some(id));
        Ok(id)
    }
}
