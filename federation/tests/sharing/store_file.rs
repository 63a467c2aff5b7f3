//! The store's file: what is refused, and that a refusal changes nothing.

use std::fs;
use std::path::Path;
use std::time::Duration;

use simfed_federation::resources::Resources;
use simfed_federation::schema::Module;
use simfed_federation::store::{Company, Fault, Store};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::class::{CODELET, PERSISTENT};
use simfed_federation::vocabulary::typed::{PARENT, STATE};
use simfed_federation::world::*;

const OBJECTS: u8 = 20;
const NOW: Time = Time::from_nanos(1);

struct Node {
    world: World,
    resources: Resources,
    store: Store,
}

impl Node {
    fn open(path: &Path, mut world: World) -> Result<Self, Fault> {
        let mut resources = Resources::new(&mut world, Resources::ROOM);
        let mut store = Store::open(path, &mut world, &mut resources).map_err(|error| error.fault)?;
        store.on_time(&mut world, &mut resources, Company::Met(None), NOW);
        Ok(Self { world, resources, store })
    }

    fn states(&self) -> Vec<Vec<u8>> {
        self.world.objects().map(|object| object.value(STATE.id).unwrap().into_owned()).collect()
    }

    /// Commits one more object.
    fn add(&mut self, state: &[u8]) {
        let Self { world, resources, store } = self;
        let member = world.join("maker");
        [CODELET, PERSISTENT].into_iter().for_each(|class| world.publish(member, class, None).unwrap());
        let id = world.register(member, Registration::of(CODELET), NOW).unwrap();
        world.attach(member, id, PERSISTENT, NOW).unwrap();
        world.update(member, id, &[(STATE.id, state)], NOW, NOW).unwrap();
        let receipt = store.receipt(world, Some(id), NOW);
        store.on_time(world, resources, Company::Met(None), NOW);
        world.end_turn();
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(receipt.stored()).unwrap();
    }

    fn close(mut self) {
        self.store.close(&mut self.world, &mut self.resources, NOW).unwrap();
    }
}

fn world() -> World {
    World::new(NodeId(1))
}

#[test]
fn any_damage_is_refused_untouched_or_costs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.redb");
    let mut node = Node::open(&path, world()).unwrap();
    (0..OBJECTS).for_each(|number| node.add(&[number; 700]));
    let (expected, as_killed) = (node.states(), fs::read(&path).unwrap());
    node.close();
    let as_closed = fs::read(&path).unwrap();

    let rounds = std::env::var("SIMFED_SEEDS").map_or(60, |count| count.parse().unwrap());
    let mut refusals = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut file = if seed % 2 == 0 { &as_killed } else { &as_closed }.clone();
        let used: Vec<_> = (0..file.len()).filter(|&at| file[at] != 0).collect();
        let at = if random.u8(..4) == 0 { random.usize(..320) } else { used[random.usize(..used.len())] };
        let page = at / 4096 * 4096..(at / 4096 + 1) * 4096;
        match random.u8(..4) {
            0 => file.truncate(if random.bool() { at } else { page.start }),
            1 => file[page].fill(0),
            2 => file[at..page.end].iter_mut().take(64).for_each(|byte| *byte = random.u8(..)),
            _ => file[at] ^= 1 << random.u8(..8),
        }
        fs::write(&path, &file).unwrap();
        match Node::open(&path, world()) {
            Ok(node) => {
                assert!(node.states() == expected, "seed {seed} opens with {} objects", node.states().len());
                node.close();
            }
            Err(fault) => {
                assert!(matches!(fault, Fault::Damaged(_)) && fs::read(&path).unwrap() == file, "seed {seed}: {fault}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > rounds / 3);
}

#[test]
fn a_later_format_another_programs_database_and_contrary_classes_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |path: &Path, world| {
        let (before, fault) = (fs::read(path).unwrap(), Node::open(path, world).err().unwrap());
        assert!(fs::read(path).unwrap() == before);
        fault.to_string()
    };
    for (table, words) in [("simfed", "has format 2"), ("recipes", "is no store")] {
        let path = folder.path().join(table);
        let database = redb::Database::create(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        let table = redb::TableDefinition::<&str, &[u8]>::new(table);
        transaction.open_table(table).unwrap().insert("format", &2u32.to_be_bytes()[..]).unwrap();
        transaction.commit().unwrap();
        drop(database);
        assert!(refusal(&path, world()).contains(words));
    }

    let depot = |data_type: &str| -> Module {
        let attributes = [serde_json::json!({"name": "Stock", "data_type": data_type})];
        serde_json::from_value(
            serde_json::json!({"classes": [{"name": "HLAobjectRoot.Depot", "attributes": attributes}]}),
        )
        .unwrap()
    };
    let (path, mut configured) = (folder.path().join("world.redb"), world());
    let mut node = Node::open(&path, world()).unwrap();
    node.world.merge_modules([depot("HLAinteger32BE")]).unwrap();
    node.close();
    configured.merge_modules([depot("HLAfloat64BE")]).unwrap();
    assert!(refusal(&path, configured).contains("Stock"));
}

#[test]
fn changes_merge_until_they_are_due() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.redb");
    let mut node = Node::open(&path, world()).unwrap();
    node.add(b"first");
    let Node { world: live, resources, store } = &mut node;
    let id = live.objects().next().unwrap().id();
    let member = live.join("counter");
    live.publish(member, CODELET, None).unwrap();
    let other = live.register(member, Registration::of(CODELET), NOW).unwrap();
    live.update(member, other, &[(PARENT.id, &PARENT.encode(&Some(id)))], NOW, NOW).unwrap();
    for step in 0..1000u32 {
        let now = NOW + Duration::from_millis(step.into());
        live.update(member, other, &[(STATE.id, &step.to_be_bytes())], now, now).unwrap();
        store.on_time(live, resources, Company::Met(None), now);
        store.deliver(live, now);
        live.end_turn();
    }
    assert!(store.progress().commits <= 6);
    node.close();
    assert_eq!(Node::open(&path, world()).unwrap().states(), [&b"first"[..], &999u32.to_be_bytes()]);
}

#[test]
fn a_crash_while_the_file_is_first_made_costs_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.redb");
    fs::write(folder.path().join("world.redb.simfed-draft"), [7; 5000]).unwrap();
    let mut node = Node::open(&path, world()).unwrap();
    node.add(b"kept");
    assert!(matches!(Node::open(&path, world()), Err(Fault::InUse)));
    node.close();
    assert_eq!(Node::open(&path, world()).unwrap().states(), [b"kept"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
