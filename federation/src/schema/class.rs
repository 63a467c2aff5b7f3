//! Classes with their inheritance resolved.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::error::{MergeError, excerpt};
use super::ids::{AttributeId, ClassId};
use super::module::{ClassDefinition, Module, NO_TYPE, Order, Transportation};

/// Which of the two trees a class is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// State that lasts.
    Object,
    /// An event.
    Interaction,
}

impl ClassKind {
    /// The name of the tree's root.
    pub const fn root(self) -> &'static str {
        match self {
            Self::Object => "HLAobjectRoot",
            Self::Interaction => "HLAinteractionRoot",
        }
    }
}

/// An attribute of an object class, or a parameter of an interaction class.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// The hash of the name.
    pub id: AttributeId,
    /// Unique within a class.
    pub name: String,
    /// The name of its data type.
    pub data_type: String,
    /// The class that declares it.
    pub class: ClassId,
    /// For a parameter, that of the class that declares it.
    pub transportation: Transportation,
    /// For a parameter, that of the class that declares it.
    pub order: Order,
    /// The dimensions that the attribute itself names; see also [`Class::dimensions`].
    pub dimensions: Vec<String>,
}

/// An object class or an interaction class.
#[derive(Clone, Debug)]
pub struct Class {
    /// The hash of the name.
    pub id: ClassId,
    /// The full name, root included.
    pub name: String,
    /// `None` for the two roots.
    pub parent: Option<ClassId>,
    /// Object or interaction.
    pub kind: ClassKind,
    /// How an interaction of this class travels.
    pub transportation: Transportation,
    /// How an interaction of this class is ordered.
    pub order: Order,
    /// The dimensions that the class itself names.
    pub dimensions: Vec<String>,
    /// The interactions that the class itself says may be directed at its objects.
    pub directed_interactions: Vec<ClassId>,
    /// From the root down to this class. Shared, so that a wide parent with many children costs their sum.
    lineage: Vec<(ClassId, Arc<Declared>)>,
}

#[derive(Debug)]
struct Declared {
    attributes: Vec<Attribute>,
    positions: HashMap<AttributeId, usize>,
}

impl Class {
    /// The last part of the name.
    pub fn leaf_name(&self) -> &str {
        self.name.rsplit_once('.').map_or(&self.name, |(_, leaf)| leaf)
    }

    /// Whether this class is `ancestor` or descends from it.
    #[inline]
    pub fn is_a(&self, ancestor: ClassId) -> bool {
        self.lineage.iter().any(|(id, _)| *id == ancestor)
    }

    /// The attributes or parameters, inherited ones first. A merge can add to the middle: keep ids, not positions.
    pub fn attributes(&self) -> impl Iterator<Item = &Attribute> + Clone {
        self.lineage.iter().flat_map(|(_, declared)| &declared.attributes)
    }

    /// The attribute or parameter with this name, inherited or not.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attribute_by_id(AttributeId::of(name)).filter(|attribute| attribute.name == name)
    }

    /// The attribute or parameter with this id, inherited or not.
    pub fn attribute_by_id(&self, id: AttributeId) -> Option<&Attribute> {
        self.lineage.iter().find_map(|(_, declared)| Some(&declared.attributes[*declared.positions.get(&id)?]))
    }
}

#[derive(Default)]
pub(super) struct Classes {
    list: Vec<Class>,
    positions: HashMap<ClassId, usize>,
    by_leaf_name: HashMap<String, Vec<usize>>,
}

impl Classes {
    /// Resolves merged definitions, in which every parent comes before its children.
    pub fn new(definitions: &Module) -> Result<Self, MergeError> {
        let mut classes = Self::default();
        let types: HashSet<&str> = definitions.data_types.iter().map(|t| t.name.as_str()).chain([NO_TYPE]).collect();
        let (mut class_names, mut attribute_names) = (HashMap::default(), HashMap::default());
        for definition in &definitions.classes {
            claim(&mut class_names, ClassId::of(&definition.name).0, &definition.name)?;
            for attribute in &definition.attributes {
                claim(&mut attribute_names, AttributeId::of(&attribute.name).0, &attribute.name)?;
                if !types.contains(attribute.data_type.as_str()) {
                    let cause = format!("no module defines its data type {}", excerpt(&attribute.data_type));
                    return Err(MergeError::invalid(format!("{}.{}", definition.name, attribute.name), cause));
                }
            }
            let class = classes.resolve(definition)?;
            classes.positions.insert(class.id, classes.list.len());
            classes.by_leaf_name.entry(class.leaf_name().into()).or_default().push(classes.list.len());
            classes.list.push(class);
        }
        let mut found = HashMap::default();
        for (position, definition) in definitions.classes.iter().enumerate() {
            for name in &definition.directed_interactions {
                let find = || classes.find(ClassKind::Interaction, name).map(|class| class.id);
                let Some(id) = *found.entry(name).or_insert_with(find) else {
                    let cause = format!("its directed interaction {} is not one interaction class", excerpt(name));
                    return Err(MergeError::invalid(&definition.name, cause));
                };
                classes.list[position].directed_interactions.push(id);
            }
        }
        Ok(classes)
    }

    fn resolve(&self, definition: &ClassDefinition) -> Result<Class, MergeError> {
        let ClassDefinition { name, delivery, .. } = definition;
        let id = ClassId::of(name);
        let parent = name.rsplit_once('.').and_then(|(parent, _)| self.get(ClassId::of(parent)));
        let kind = if name.starts_with(ClassKind::Object.root()) { ClassKind::Object } else { ClassKind::Interaction };

        let mut attributes = Vec::with_capacity(definition.attributes.len());
        for attribute in &definition.attributes {
            if let Some(ancestor) = parent.and_then(|parent| self.get(parent.attribute(&attribute.name)?.class)) {
                let cause = format!("the class already inherits this name from {}", ancestor.name);
                return Err(MergeError::invalid(format!("{name}.{}", attribute.name), cause));
            }
            let delivery = if kind == ClassKind::Object { &attribute.delivery } else { delivery };
            attributes.push(Attribute {
                id: AttributeId::of(&attribute.name),
                name: attribute.name.clone(),
                data_type: attribute.data_type.clone(),
                class: id,
                transportation: delivery.transportation.unwrap_or_default(),
                order: delivery.order.unwrap_or_default(),
                dimensions: attribute.delivery.dimensions.clone(),
            });
        }
        let positions = attributes.iter().enumerate().map(|(position, attribute)| (attribute.id, position)).collect();
        let mut lineage = parent.map(|parent| parent.lineage.clone()).unwrap_or_default();
        lineage.push((id, Arc::new(Declared { attributes, positions })));
        Ok(Class {
            id,
            name: name.clone(),
            parent: parent.map(|parent| parent.id),
            kind,
            transportation: delivery.transportation.unwrap_or_default(),
            order: delivery.order.unwrap_or_default(),
            dimensions: delivery.dimensions.clone(),
            directed_interactions: Vec::new(),
            lineage,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Class> {
        self.list.iter()
    }

    #[inline]
    pub fn get(&self, id: ClassId) -> Option<&Class> {
        self.positions.get(&id).map(|&position| &self.list[position])
    }

    pub fn find(&self, kind: ClassKind, name: &str) -> Option<&Class> {
        let is_named = |class: &&Class| {
            class.kind == kind
                && class.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let full_names = [ClassId::of(name), ClassId::of(kind.root()).child(name)];
        full_names.into_iter().filter_map(|id| self.get(id)).find(is_named).or_else(|| {
            let namesakes = self.by_leaf_name.get(name.rsplit('.').next()?)?;
            let mut endings = namesakes.iter().map(|&position| &self.list[position]).filter(is_named);
            endings.next().filter(|_| endings.next().is_none())
        })
    }
}

/// Records that `hash` stands for `name`, unless it already stands for another.
fn claim<'a>(names: &mut HashMap<u64, &'a str>, hash: u64, name: &'a str) -> Result<(), MergeError> {
    match names.insert(hash, name) {
        Some(other) if other != name => Err(MergeError::Collision(other.into(), name.into())),
        _ => Ok(()),
    }
}
