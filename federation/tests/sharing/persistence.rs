//! Nodes with stores that die and return in any order. A store here is its contents in memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use simfed_federation::resources::Bytes;
use simfed_federation::rights::{Rules, UserKey};
use simfed_federation::rpr::{attribute, class};
use simfed_federation::schema::AttributeId;
use simfed_federation::store::{Company, Contents, Keeper};
use simfed_federation::vocabulary::class::{CODELET, MODEL, PERSISTENT, RIGHTS};
use simfed_federation::vocabulary::typed;
use simfed_federation::world::*;

use crate::rig::{Federate, Net, Told, east};

type Disk = Rc<RefCell<Contents>>;

/// Starts a node with a store, and returns a federate of it once the store is loaded.
fn start(net: &mut Net, disk: &Disk) -> Federate {
    net.add_node();
    let (index, disk, is_loaded) = (net.nodes.len() - 1, disk.clone(), Rc::new(Cell::new(false)));
    let (node, flag) = (&mut net.nodes[index], is_loaded.clone());
    let mut keeper = Keeper::new(&mut node.world, &mut node.resources, disk.borrow().clone()).unwrap();
    node.guest = Some(Box::new(move |world, replica, resources, now| {
        let company = if replica.is_whole(now) { Company::Met(Some(replica)) } else { Company::Awaited };
        keeper.restore(world, company, now);
        if let Some(batch) = keeper.take_batch(world, resources, now) {
            let disk = &mut *disk.borrow_mut();
            disk.classes = batch.classes.or(disk.classes.take());
            disk.deletions.extend(batch.deletions);
            batch.objects.into_iter().for_each(|(id, record)| put(&mut disk.objects, id, record));
            batch.resources.into_iter().for_each(|(id, held)| put(&mut disk.resources, id, held));
        }
        flag.set(keeper.is_loaded());
        keeper.restoring_deadline().min(keeper.batch_deadline())
    }));
    let federate = user(net, index);
    net.run(2.0);
    assert!(is_loaded.get());
    federate
}

fn put<K: Ord, V>(table: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    table.remove(&key);
    table.extend(value.map(|value| (key, value)));
}

fn user(net: &mut Net, node: usize) -> Federate {
    let federate = net.join(node);
    for class in [PERSISTENT, MODEL, CODELET] {
        net.act(federate, |world, member, _| world.publish(member, class, None)).unwrap();
    }
    federate
}

fn kill(net: &mut Net, federate: Federate) {
    let node = &mut net.nodes[federate.node];
    (node.is_cut_off, node.guest) = (true, None);
}

/// The two attributes that the tests change. Neither needs to decode.
const FIRST: AttributeId = attribute::MARKING;
const SECOND: AttributeId = attribute::DAMAGE_STATE;

fn create(net: &mut Net, by: Federate) -> ObjectId {
    let id = net.park(by, east(1.0));
    net.act(by, |world, member, now| world.attach(member, id, PERSISTENT, now)).unwrap();
    write(net, by, id, FIRST, 1);
    id
}

/// Takes an attribute from whoever has it, as the API does.
fn take(net: &mut Net, by: Federate, id: ObjectId, attribute: AttributeId) {
    if let Owner::Federate(owner) = net.world(by).object(id).unwrap().owner(attribute)
        && owner != net.world(by).federate_id(by.member)
    {
        let holder = net.federates().find(|&it| net.world(it).federate_id(it.member) == owner).unwrap();
        net.act(holder, |world, member, now| world.abandon(member, id, Some(&[attribute]), &[], now)).unwrap();
    }
    let terms = Terms { attributes: Some(vec![attribute]), ..Terms::default() };
    net.act(by, |world, member, now| world.acquire(member, id, terms, now)).unwrap();
    net.run(0.3);
}

fn write(net: &mut Net, by: Federate, id: ObjectId, attribute: AttributeId, value: u8) {
    take(net, by, id, attribute);
    net.act(by, |world, member, now| world.update_reliably(member, id, &[(attribute, &[value])], now, now)).unwrap();
    net.run(0.3);
}

fn delete(net: &mut Net, by: Federate, id: ObjectId) {
    take(net, by, id, attribute::PRIVILEGE_TO_DELETE);
    net.act(by, |world, member, now| world.delete(member, id, now)).unwrap();
    net.run(0.3);
}

fn values(net: &Net, at: Federate, id: ObjectId) -> Option<[u8; 2]> {
    let object = net.world(at).object(id)?;
    Some([FIRST, SECOND].map(|attribute| object.value(attribute).filter(|it| it.len() == 1).map_or(0, |it| it[0])))
}

/// Two stores. The second missed a change of one object, the deletion of another and the making of a third.
fn with_a_stale_store() -> (Net, [Disk; 2], Federate, [ObjectId; 3]) {
    let (mut net, disks) = (Net::new(0, 0), [Disk::default(), Disk::default()]);
    let [fresh, stale] = [0, 1].map(|index| start(&mut net, &disks[index]));
    let [changed, deleted] = [0, 1].map(|_| create(&mut net, stale));
    kill(&mut net, stale);
    net.run(4.0);
    write(&mut net, fresh, changed, FIRST, 2);
    delete(&mut net, fresh, deleted);
    let made = create(&mut net, fresh);
    net.run(70.0);
    (net, disks, fresh, [changed, deleted, made])
}

fn assert_current(net: &Net, at: Federate, ids: [ObjectId; 3]) {
    assert_eq!(ids.map(|id| values(net, at, id)), [Some([2, 0]), None, Some([1, 0])]);
}

#[test]
fn a_stale_store_that_joins_later_shows_nothing_old_for_even_a_moment() {
    for has_restarted in [false, true] {
        let (mut net, disks, mut fresh, ids) = with_a_stale_store();
        if has_restarted {
            kill(&mut net, fresh);
            fresh = start(&mut net, &disks[0]);
        }
        net.told(fresh);
        let stale = start(&mut net, &disks[1]);
        [fresh, stale].into_iter().for_each(|it| assert_current(&net, it, ids));
        assert!(!net.told(stale).contains(&Told::Discovered(ids[1])) && net.told(fresh).is_empty());

        // It has learnt all of it.
        [fresh, stale].into_iter().for_each(|it| kill(&mut net, it));
        let alone = start(&mut net, &disks[1]);
        assert_current(&net, alone, ids);
    }
}

#[test]
fn a_stale_store_that_starts_first_is_corrected_and_keeps_what_was_written_since() {
    let (mut net, disks, fresh, ids @ [changed, deleted, _]) = with_a_stale_store();
    kill(&mut net, fresh);
    let stale = start(&mut net, &disks[1]);
    assert_eq!([changed, deleted].map(|id| values(&net, stale, id)), [Some([1, 0]); 2]);
    take(&mut net, stale, changed, FIRST);
    write(&mut net, stale, changed, SECOND, 9);

    let fresh = start(&mut net, &disks[0]);
    for at in [fresh, stale] {
        assert_eq!(ids.map(|id| values(&net, at, id)), [Some([2, 9]), None, Some([1, 0])]);
        let owner = net.world(at).object(changed).unwrap().owner(FIRST);
        assert_eq!(owner, Owner::Federate(net.world(stale).federate_id(stale.member)));
    }
}

#[test]
fn stores_that_restored_apart_agree_when_they_meet() {
    for order in [[0, 1], [1, 0]] {
        let (mut net, disks, fresh, ids) = with_a_stale_store();
        kill(&mut net, fresh);
        let first = start(&mut net, &disks[order[0]]);
        // Its tenure is now the higher, whatever its value.
        take(&mut net, first, ids[0], FIRST);
        net.nodes[first.node].is_cut_off = true;
        let second = start(&mut net, &disks[order[1]]);
        net.nodes[first.node].is_cut_off = false;
        net.run(3.0);
        [first, second].into_iter().for_each(|it| assert_current(&net, it, ids));
    }
}

#[test]
fn writing_a_restored_value_again_makes_it_new() {
    let (mut net, disks, fresh, [changed, ..]) = with_a_stale_store();
    kill(&mut net, fresh);
    let stale = start(&mut net, &disks[1]);
    write(&mut net, stale, changed, FIRST, 1);
    kill(&mut net, stale);
    let [fresh, stale] = [0, 1].map(|index| start(&mut net, &disks[index]));
    assert_eq!([fresh, stale].map(|it| values(&net, it, changed)), [Some([1, 0]); 2]);
}

#[test]
fn a_node_with_no_store_keeps_persistent_objects_and_remembers_their_deletion() {
    let (mut net, disk) = (Net::new(1, 0), Disk::default());
    let (plain, stored) = (user(&mut net, 0), start(&mut net, &disk));
    let ([kept, deleted], passing) = ([0, 1].map(|_| create(&mut net, stored)), net.park(stored, east(2.0)));
    kill(&mut net, stored);
    net.run(4.0);
    assert_eq!([kept, passing].map(|id| values(&net, plain, id)), [Some([1, 0]), None]);
    delete(&mut net, plain, deleted);
    net.run(70.0);
    let stored = start(&mut net, &disk);
    assert_eq!([kept, deleted].map(|id| values(&net, stored, id)), [Some([1, 0]), None]);
    assert_eq!(disk.borrow().objects.keys().collect::<Vec<_>>(), [&kept]);
}

#[test]
fn what_was_stored_and_never_sent_reaches_the_others_after_a_restart() {
    let (mut net, disk) = (Net::new(1, 0), Disk::default());
    let (plain, stored) = (user(&mut net, 0), start(&mut net, &disk));
    let model = net.act(stored, |world, member, now| world.register(member, Registration::of(MODEL), now)).unwrap();
    net.act(stored, |world, member, now| world.attach(member, model, PERSISTENT, now)).unwrap();
    write(&mut net, stored, model, typed::MODEL_SCALE.id, 1);
    net.nodes[stored.node].is_cut_off = true;
    write(&mut net, stored, model, typed::MODEL_SCALE.id, 2);
    let unsent = create(&mut net, stored);
    kill(&mut net, stored);

    // The others have yet to notice that it died.
    start(&mut net, &disk);
    net.run(3.0);
    assert_eq!(net.world(plain).object(model).unwrap().value(typed::MODEL_SCALE.id).unwrap()[..], [2]);
    assert_eq!(values(&net, plain, unsent), Some([1, 0]));
}

#[test]
fn a_codelet_and_its_script_are_kept_for_a_persistent_host_whoever_made_them() {
    let (mut net, disk) = (Net::new(1, 0), Disk::default());
    let (maker, stored) = (user(&mut net, 0), start(&mut net, &disk));
    let script = net.nodes[0].resources.add(Bytes::from("return {}")).unwrap();
    let hosts = [0, 1].map(|_| net.park(maker, east(1.0)));
    let [kept, lost] = hosts.map(|host| {
        net.act(maker, |world, member, now| {
            let id = world.register(member, Registration::of(CODELET), now).unwrap();
            let (parent, script) = (typed::PARENT.encode(&Some(host)), typed::SCRIPT.encode(&Some(script)));
            world.update(member, id, &[(typed::PARENT.id, &parent), (typed::SCRIPT.id, &script)], now, now).unwrap();
            id
        })
    });
    net.run(1.0);
    net.act(maker, |world, member, now| world.attach(member, hosts[0], PERSISTENT, now)).unwrap();
    net.run(2.0);
    net.resign(maker);
    net.run(1.0);
    assert!(net.world(stored).object(kept).is_some() && net.world(stored).object(lost).is_none());

    [maker, stored].into_iter().for_each(|it| kill(&mut net, it));
    let stored = start(&mut net, &disk);
    assert_eq!(net.world(stored).parent_of(kept).map(Object::id), Some(hosts[0]));
    assert_eq!(net.nodes[stored.node].resources.get(script).unwrap(), "return {}");
    delete(&mut net, stored, kept);
    assert!(disk.borrow().resources.is_empty());
}

#[test]
fn a_restored_object_is_unowned_unless_it_is_to_be_adopted() {
    let (mut net, disk) = (Net::new(0, 0), Disk::default());
    let first = start(&mut net, &disk);
    let new = Registration { succession: Succession::Adopt, name: Some("jet"), ..Registration::of(class::AIRCRAFT) };
    let (orphan, adopted) = (create(&mut net, first), net.launch(first, new, east(1.0), east(1.1) - east(1.0)));
    net.act(first, |world, member, now| world.attach(member, adopted, PERSISTENT, now)).unwrap();
    net.run(1.0);
    kill(&mut net, first);
    net.run(1000.0);
    let second = start(&mut net, &disk);
    let world = net.world(second);
    assert!(world.object(orphan).unwrap().owner(attribute::SPATIAL).is_nobody());
    let jet = world.object_named("jet").unwrap();
    assert_eq!((jet.id(), jet.owner(attribute::SPATIAL)), (adopted, Owner::Federate(world.federate_id(second.member))));
    assert!(jet.kinematics_at(net.now).unwrap().position.distance(east(1.0)) < 250.0, "it flew on while it was stored");
}

#[test]
fn protected_objects_are_corrected_and_stay_deleted_but_not_on_a_strangers_word() {
    let key = UserKey::from_secret([1; 32]);
    let administrator = |net: &mut Net, disk: &Disk| {
        let federate = start(net, disk);
        net.act(federate, |world, member, _| world.act_as(member, Some(key.clone())));
        federate
    };
    for order in [[0, 1], [1, 0]] {
        let (mut net, disks) = (Net::new(0, 0), [Disk::default(), Disk::default()]);
        let [fresh, stale] = [0, 1].map(|index| administrator(&mut net, &disks[index]));
        let ids @ [changed, deleted] = [0, 1].map(|_| create(&mut net, fresh));
        for id in ids {
            net.attach(fresh, id, RIGHTS).unwrap();
            net.set(fresh, id, typed::RULES, Rules { administer: vec![key.user()], ..Rules::default() }).unwrap();
        }
        net.run(1.0);
        kill(&mut net, stale);
        write(&mut net, fresh, changed, FIRST, 2);
        delete(&mut net, fresh, deleted);
        kill(&mut net, fresh);

        // This store says, with no signature, that the other one was deleted too.
        let liar = Contents { deletions: vec![(changed, Bytes::new())], ..Contents::default() };
        start(&mut net, &Rc::new(RefCell::new(liar)));
        let both = order.map(|index| start(&mut net, &disks[index]));
        net.run(5.0);
        for at in both {
            assert_eq!(ids.map(|id| values(&net, at, id)), [Some([2, 0]), None], "{order:?}");
            assert_eq!(net.world(at).object(changed).unwrap().signer(FIRST), Some(key.user()));
        }
    }
}

/// Whatever the order of deaths and returns, the last write to each attribute stands once every store is back.
#[test]
fn any_order_of_restarts_ends_with_the_last_writes() {
    let seeds = std::env::var("SIMFED_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (mut random, mut net) = (fastrand::Rng::with_seed(seed), Net::new(0, 0));
        let disks = [(); 3].map(|()| Disk::default());
        let (mut up, mut expected) = ([None::<Federate>; 3], BTreeMap::<ObjectId, Option<[u8; 2]>>::new());
        for _ in 0..40 {
            let index = random.usize(..3);
            let Some(at) = up[index] else {
                up[index] = Some(start(&mut net, &disks[index]));
                continue;
            };
            let known: Vec<_> = net.world(at).objects().map(Object::id).collect();
            match (random.u8(..10), random.choice(known)) {
                (0..4, _) => {
                    kill(&mut net, at);
                    up[index] = None;
                    net.run(4.0);
                }
                (4, _) | (_, None) => _ = expected.insert(create(&mut net, at), Some([1, 0])),
                (5, Some(id)) => {
                    delete(&mut net, at, id);
                    expected.insert(id, None);
                }
                (_, Some(id)) => {
                    let (which, value) = (random.usize(..2), random.u8(1..4));
                    write(&mut net, at, id, [FIRST, SECOND][which], value);
                    expected.get_mut(&id).unwrap().iter_mut().for_each(|values| values[which] = value);
                }
            }
        }
        let all = [0, 1, 2].map(|index| up[index].unwrap_or_else(|| start(&mut net, &disks[index])));
        for (at, (id, expected)) in all.into_iter().flat_map(|at| expected.iter().map(move |it| (at, it))) {
            assert_eq!(values(&net, at, *id), *expected, "seed {seed}, object {id} on node {}", at.node);
        }
    }
}

#[test]
fn the_resource_of_an_object_that_came_before_its_class_is_stored() {
    use simfed_federation::replication::{Delegate, records};
    use simfed_federation::resources::Resources;
    use simfed_federation::schema::Module;
    use simfed_federation::time::Time;

    const FOM: &str = "<objectModel><objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Chart</name>\
        <attribute><name>Sheet</name><dataType>SimfedResourceId</dataType></attribute>\
        </objectClass></objectClass></objects></objectModel>";
    let (mut far, mut world, mut now) = (World::new(NodeId(9)), World::new(NodeId(1)), Time::ZERO);
    let (mut resources, mut delegate) = (Resources::new(&mut world, 1 << 20), Delegate::new(&mut world));
    let mut keeper = Keeper::new(&mut world, &mut resources, Contents::default()).unwrap();
    let (sheet, module) = (resources.add(Bytes::from("a map")).unwrap(), Module::from_xml(FOM.as_bytes()).unwrap());

    far.merge_modules([module.clone()]).unwrap();
    let (maker, class) = (far.join("maker"), far.schema().object_class("Chart").unwrap().id);
    far.publish(maker, class, None).and(far.publish(maker, PERSISTENT, None)).unwrap();
    let chart = far.register(maker, Registration::of(class), now).unwrap();
    far.attach(maker, chart, PERSISTENT, now).unwrap();
    far.update(maker, chart, &[(AttributeId::of("Sheet"), &sheet.0)], now, now).unwrap();
    let voices = Voices::from_iter([(far.node(), Voice { through: far.node(), is_stale: false })]);
    delegate.speak_for(&mut world, None, voices, now);
    let mut buffer = Vec::new();
    let record = records::object(far.object(chart).unwrap(), &[], &mut buffer);
    delegate.merge(&mut world, far.node(), 0, simfed_pdus::native::Record::Object(record), now);

    let mut written = |world: &mut World| {
        keeper.deliver(world, now);
        now = keeper.batch_deadline();
        let batch = keeper.take_batch(world, &mut resources, now).unwrap();
        (batch.objects.len(), batch.resources.into_iter().map(|(id, _)| id).collect::<Vec<_>>())
    };
    assert_eq!(written(&mut world), (1, vec![]));
    world.merge_modules([module]).unwrap();
    assert_eq!(written(&mut world), (0, vec![sheet]));
}
