//! The searchable list of objects. It is rebuilt a piece in each frame, so that a large exercise makes no frame long.

use std::collections::BTreeSet;

use foldhash::HashMap;
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::EntityType;
use simfed_pdus::names::{Names, pack};

use crate::scene::{Entity, Scene};

const PER_FRAME: usize = 1000;
const MOST_TYPE_NAMES: usize = 10_000;

/// The start of a label and the number at its end, so that `IRON2` comes before `IRON10`.
type Order = (u64, u64);

#[derive(Debug, Default)]
struct Draft {
    rows: BTreeSet<(Order, ObjectId)>,
    counts: [usize; 4],
    next: usize,
}

#[derive(Debug, Default)]
pub struct Listing {
    /// What passes the filter and the search, by label.
    pub rows: Vec<ObjectId>,
    /// How many entities of each side pass the filter.
    pub counts: [usize; 4],
    /// The search in lower case, and the scene's revision, that the latest draft began with.
    basis: Option<(String, u64)>,
    draft: Option<Draft>,
    type_names: HashMap<u64, (String, String)>,
}

impl Listing {
    /// Works towards the list for a search, which is a part of a label, a DIS id, a class or the name of a type.
    /// The first list is made whole.
    pub fn refresh(&mut self, scene: &Scene, search: &str) {
        let wanted = (search.trim().to_lowercase(), scene.revision());
        let is_new_search = self.basis.as_ref().is_none_or(|(search, _)| *search != wanted.0);
        if is_new_search || (self.draft.is_none() && self.basis.as_ref() != Some(&wanted)) {
            (self.basis, self.draft) = (Some(wanted.clone()), Some(Draft::default()));
        }
        let Some(mut draft) = self.draft.take() else { return };
        let end = if self.counts == [0; 4] { usize::MAX } else { draft.next + PER_FRAME };
        for (entity, track) in scene.entities().iter().zip(scene.tracks()).take(end).skip(draft.next) {
            draft.counts[track.side as usize] += usize::from(track.passes && entity.details.is_entity);
            if track.passes && self.matches(entity, &wanted.0) {
                draft.rows.insert((order(&entity.label()), entity.id));
            }
        }
        if end < scene.tracks().len() {
            self.draft = Some(Draft { next: end, ..draft });
        } else {
            (self.rows, self.counts) = (draft.rows.into_iter().map(|(_, id)| id).collect(), draft.counts);
        }
    }

    fn matches(&mut self, entity: &Entity, search: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(search);
        let state = entity.state();
        search.is_empty()
            || has(&entity.label())
            || has(&entity.details.class_name)
            || entity.details.is_entity
                && (has(&state.entity_id().to_string()) || self.names(state.entity_type()).1.contains(search))
    }

    /// What an object is, in a few words.
    pub fn kind<'a>(&'a mut self, entity: &'a Entity) -> &'a str {
        if entity.details.is_entity { &self.names(entity.state().entity_type()).0 } else { &entity.details.class_name }
    }

    /// The most exact name of a type, and all its names in lower case.
    fn names(&mut self, entity_type: EntityType) -> &(String, String) {
        if self.type_names.len() > MOST_TYPE_NAMES {
            self.type_names.clear();
        }
        self.type_names.entry(pack(entity_type)).or_insert_with(|| {
            let levels: Vec<_> = Names::builtin().entity_type(entity_type).levels().into_iter().flatten().collect();
            (levels.last().unwrap_or(&"Unknown").to_string(), levels.join(" ").to_lowercase())
        })
    }
}

fn order(label: &str) -> Order {
    let stem = label.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let start =
        stem.bytes().chain([0; 8]).take(8).fold(0, |start, byte| start << 8 | u64::from(byte.to_ascii_uppercase()));
    (start, label[stem.len()..].parse().unwrap_or(0))
}
