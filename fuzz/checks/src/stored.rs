//! Subtree files, and the entries of a store. A step is a subtree file, or the body of a stored Object record.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_federation::store::subtree::{Loading, Saving, Subtree};
use simfed_federation::store::{Company, Contents, Keeper};
use simfed_federation::world::{NodeId, ObjectId};
use simfed_pdus::native::{Record, records};

use crate::node::Node;
use crate::{check_message, native, steps};

const FILES: &str = include_str!("subtrees.txt");

/// A node with a store, whose file is a value.
struct Rig {
    node: Node,
    keeper: Keeper,
    contents: Contents,
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for file in FILES.split("\n\n").map(str::as_bytes) {
        let mut rig = Rig::start(NodeId(2), Contents::default()).unwrap();
        rig.load(file).unwrap_or_else(|error| panic!("{error}"));
        rig.run();
        let body = |record: &[u8]| steps::step(&record[..1], &record[Record::HEADER_LENGTH..]);
        let entries: Vec<_> = rig.contents.objects.values().map(|record| body(record)).collect();
        assert!(!entries.is_empty());
        seeds.extend([file.to_vec(), steps::join(&entries)]);
    }
    seeds
}

pub fn check(input: &[u8]) -> usize {
    let (files, entries): (Vec<_>, Vec<_>) = steps::split(input).take(16).partition(|step| step.starts_with(b"{"));
    let objects = entries.into_iter().filter_map(entry).map(|(id, record)| (id, record.into())).collect();
    let Some(mut rig) = Rig::start(NodeId(1), Contents { objects, ..Contents::default() }) else { return 0 };
    rig.run();
    for file in files.into_iter().take(2) {
        let _ = rig.load(file).inspect_err(check_message);
    }
    rig.run();
    let roots: Vec<_> = rig.node.world.objects().map(|object| object.id()).take(2).collect();
    roots.into_iter().for_each(|root| rig.check_saving(root));

    let mut next = Rig::start(NodeId(3), rig.contents).expect("what was written is refused");
    next.run();
    for object in rig.node.world.objects().filter(|object| rig.node.world.is_persistent(object)) {
        let is_back = next.node.world.object(object.id()).is_some();
        assert!(is_back || next.keeper.totals().refused > 0, "{} is lost without a count", object.id());
    }
    rig.node.world.object_count()
}

/// A record's kind and body, as a row of the file.
fn entry(step: &[u8]) -> Option<(ObjectId, Vec<u8>)> {
    let (&kind, body) = step.split_first()?;
    let record = native::record(kind, body);
    let id = match records(&record).next()? {
        Ok(Record::Object(object)) => object.object,
        _ => ObjectId { node: 2, serial: 1 },
    };
    Some((id, record))
}

impl Rig {
    fn start(id: NodeId, contents: Contents) -> Option<Self> {
        let mut node = Node::new(id);
        let keeper = Keeper::new(&mut node.world, &mut node.resources, contents.clone());
        Some(Self { keeper: keeper.inspect_err(check_message).ok()?, node, contents })
    }

    /// Restores what is stored, and stores what has changed.
    fn run(&mut self) {
        let Self { node, keeper, contents } = self;
        for _ in 0..4 {
            node.wait(Duration::from_millis(300));
            keeper.restore(&mut node.world, Company::Met(None), node.now);
            if let Some(batch) = keeper.take_batch(&mut node.world, &mut node.resources, node.now) {
                contents.classes = batch.classes.or(contents.classes.take());
                contents.deletions.extend(batch.deletions);
                apply(&mut contents.objects, batch.objects);
                apply(&mut contents.resources, batch.resources);
            }
            keeper.deliver(&mut node.world, node.now);
            node.end_turn();
        }
        assert!(keeper.is_loaded(), "the gateway would never be ready");
    }

    /// Does what the gateway's API does with a file.
    fn load(&mut self, file: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
        let (Node { world, resources, now, .. }, file) = (&mut self.node, Subtree::parse(file)?);
        let (first, member) = (world.reserve_ids(file.object_count() as u64), world.join("loader"));
        let loading = Loading::new(file, world.schema().clone(), first, None)?;
        if let Some(classes) = loading.classes {
            world.merge_modules([classes]).expect("the classes were checked");
        }
        loading.resources.into_iter().try_for_each(|resource| resources.add(resource).map(drop))?;
        Ok(loading.objects.iter().try_for_each(|object| object.create(world, member, *now))?)
    }

    /// What is saved can be loaded.
    fn check_saving(&self, root: ObjectId) {
        let Node { world, resources, .. } = &self.node;
        let saving = Saving::of(world, root).unwrap();
        let named = saving.resources().into_iter().filter_map(|id| Some((id, resources.get(id)?))).collect();
        let Ok(file) = saving.finish(named).inspect_err(check_message) else { return };
        let json = file.to_json();
        let file = Subtree::parse(json.as_bytes()).expect(&json);
        Loading::new(file, simfed_federation::schema::Schema::builtin(), ObjectId { serial: 0, ..root }, None)
            .expect(&json);
    }
}

fn apply<K: Ord, V>(table: &mut BTreeMap<K, V>, changes: Vec<(K, Option<V>)>) {
    for (key, value) in changes {
        match value {
            Some(value) => table.insert(key, value),
            None => table.remove(&key),
        };
    }
}
