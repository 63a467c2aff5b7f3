//! Joins modules into one. What is said twice must agree, and what is said once is added.

use std::mem;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::class::ClassKind;
use super::error::{MergeError, excerpt};
use super::limits;
use super::module::{
    Alternative, AttributeDefinition, ClassDefinition, DataType, Delivery, Dimension, Enumerator, Field, Module,
    NO_TYPE, TypeKind,
};

type Ordered<T> = IndexMap<String, T, foldhash::fast::RandomState>;

/// One module that says each thing once, with parents before their children. `base` is such a one already.
pub(super) fn merge(base: Module, modules: impl IntoIterator<Item = Module>) -> Result<Module, MergeError> {
    let mut merged = Merged::from(base);
    for module in modules {
        names(&module).try_for_each(|(owner, name)| check_name(owner, name))?;
        merged.add(module)?;
    }
    let classes = merged.classes.into_values().map(|(mut class, attributes)| {
        class.attributes = attributes.into_values().collect();
        remove_repeats(&mut class.directed_interactions);
        remove_repeats(&mut class.delivery.dimensions);
        class.attributes.iter_mut().for_each(|attribute| remove_repeats(&mut attribute.delivery.dimensions));
        class
    });
    let module = Module {
        name: "schema".into(),
        classes: classes.collect(),
        data_types: merged.types.into_iter().map(|(name, (kind, _))| DataType { name, kind }).collect(),
        dimensions: merged.dimensions.into_iter().map(|(name, upper_bound)| Dimension { name, upper_bound }).collect(),
        time_type: merged.time_type,
        interval_type: merged.interval_type,
    };
    if names(&module).count() + module.classes.len() > limits::DEFINITIONS {
        return Err(MergeError::TooLarge { what: "definitions", limit: limits::DEFINITIONS });
    }
    Ok(module)
}

struct Merged {
    classes: Ordered<(ClassDefinition, Ordered<AttributeDefinition>)>,
    /// A type is indexed when a module first speaks of it.
    types: Ordered<(TypeKind, Option<Extensions>)>,
    dimensions: Ordered<Option<u64>>,
    time_type: Option<String>,
    interval_type: Option<String>,
}

impl From<Module> for Merged {
    fn from(base: Module) -> Self {
        let classes = base.classes.into_iter().map(|mut class| {
            let attributes = mem::take(&mut class.attributes).into_iter().map(|it| (it.name.clone(), it)).collect();
            (class.name.clone(), (class, attributes))
        });
        Self {
            classes: classes.collect(),
            types: base.data_types.into_iter().map(|it| (it.name, (it.kind, None))).collect(),
            dimensions: base.dimensions.into_iter().map(|it| (it.name, it.upper_bound)).collect(),
            time_type: base.time_type,
            interval_type: base.interval_type,
        }
    }
}

impl Merged {
    fn add(&mut self, module: Module) -> Result<(), MergeError> {
        let conflict = |item: &str, cause: String| MergeError::Conflict {
            module: excerpt(&module.name),
            item: excerpt(item),
            cause,
        };
        for class in module.classes {
            let (known, attributes) = self.class(&class.name)?;
            merge_delivery(&mut known.delivery, class.delivery);
            known.directed_interactions.extend(class.directed_interactions);
            for attribute in class.attributes {
                let Some(known) = attributes.get_mut(&attribute.name) else {
                    attributes.insert(attribute.name.clone(), attribute);
                    continue;
                };
                if known.data_type == NO_TYPE {
                    known.data_type = attribute.data_type;
                } else if attribute.data_type != NO_TYPE {
                    same("data type", &known.data_type, &attribute.data_type)
                        .map_err(|cause| conflict(&format!("{}.{}", class.name, attribute.name), cause))?;
                }
                merge_delivery(&mut known.delivery, attribute.delivery);
            }
        }
        for DataType { name, kind } in module.data_types {
            self.add_type(name.clone(), kind).map_err(|cause| conflict(&format!("data type {name}"), cause))?;
        }
        for Dimension { name, upper_bound } in module.dimensions {
            agree("upper bound", self.dimensions.entry(name.clone()).or_default(), upper_bound)
                .map_err(|cause| conflict(&format!("dimension {name}"), cause))?;
        }
        agree("time type", &mut self.time_type, module.time_type)
            .and_then(|()| agree("interval type", &mut self.interval_type, module.interval_type))
            .map_err(|cause| conflict("logical time", cause))
    }

    /// The class with this name, which is added along with its ancestors if it is new.
    fn class(&mut self, name: &str) -> Result<&mut (ClassDefinition, Ordered<AttributeDefinition>), MergeError> {
        if !self.classes.contains_key(name) {
            let invalid = |cause: &str| MergeError::invalid(format!("class {}", excerpt(name)), cause);
            match name.rsplit_once('.') {
                _ if name.len() > limits::CLASS_NAME_BYTES => {
                    return Err(invalid(&format!(
                        "a class's full name has at most {} bytes",
                        limits::CLASS_NAME_BYTES
                    )));
                }
                _ if name.split('.').count() > limits::NESTING => {
                    return Err(invalid(&format!("classes nest at most {} deep", limits::NESTING)));
                }
                _ if ![ClassKind::Object, ClassKind::Interaction]
                    .iter()
                    .any(|k| name.split('.').next() == Some(k.root())) =>
                {
                    return Err(invalid("a class's full name starts with HLAobjectRoot or HLAinteractionRoot"));
                }
                Some((parent, leaf)) => {
                    check_name(parent, leaf)?;
                    self.class(parent)?;
                }
                None => {}
            }
            if self.classes.len() == limits::CLASSES {
                return Err(MergeError::TooLarge { what: "classes", limit: limits::CLASSES });
            }
            let class = ClassDefinition { name: name.into(), ..Default::default() };
            self.classes.insert(name.into(), (class, Ordered::default()));
        }
        Ok(&mut self.classes[name])
    }

    fn add_type(&mut self, name: String, mut new: TypeKind) -> Result<(), String> {
        // Taken out first, so that what remains of two definitions has to be equal.
        let (enumerators, alternatives) = match &mut new {
            TypeKind::Enumerated { enumerators, .. } => (mem::take(enumerators), Vec::new()),
            TypeKind::VariantRecord { alternatives, .. } => (Vec::new(), mem::take(alternatives)),
            _ => Default::default(),
        };
        let (known, extensions) = match self.types.entry(name) {
            Entry::Vacant(entry) => entry.insert((new, None)),
            Entry::Occupied(entry) => {
                compare(&entry.get().0, &new)?;
                entry.into_mut()
            }
        };
        let extensions = extensions.get_or_insert_with(|| Extensions::of(known));
        match known {
            TypeKind::Enumerated { enumerators: known, .. } => extensions.add_enumerators(known, enumerators),
            TypeKind::VariantRecord { alternatives: known, .. } => extensions.add_alternatives(known, alternatives),
            _ => Ok(()),
        }
    }
}

/// Where each name and value is in a type's enumerators or alternatives.
#[derive(Default)]
struct Extensions {
    by_name: HashMap<String, usize>,
    by_value: HashMap<i128, usize>,
}

impl Extensions {
    fn of(kind: &TypeKind) -> Self {
        let mut this = Self::default();
        match kind {
            TypeKind::Enumerated { enumerators, .. } => {
                // From the last, so that the first name of a value stays.
                for (position, Enumerator { name, values }) in enumerators.iter().enumerate().rev() {
                    this.by_name.insert(name.clone(), position);
                    this.by_value.extend(values.iter().map(|&value| (value, position)));
                }
            }
            TypeKind::VariantRecord { alternatives, .. } => {
                for (position, alternative) in alternatives.iter().enumerate() {
                    this.by_name.extend(alternative.enumerators.iter().map(|name| (name.clone(), position)));
                }
            }
            _ => {}
        }
        this
    }

    fn add_enumerators(&mut self, known: &mut Vec<Enumerator>, new: Vec<Enumerator>) -> Result<(), String> {
        // One definition may give a value two names, but two modules must not each claim it.
        let earlier = known.len();
        for enumerator in new {
            let name = &enumerator.name;
            if let Some(&position) = self.by_name.get(name) {
                if known[position].values != enumerator.values {
                    let [old, new] = [&known[position], &enumerator].map(|e| excerpt(&format!("{:?}", e.values)));
                    return Err(format!("the enumerator {} is {new} here but {old} already", excerpt(name)));
                }
                continue;
            }
            for &value in &enumerator.values {
                let holder = *self.by_value.entry(value).or_insert(known.len());
                if holder < earlier {
                    same(&format!("name of {value}"), &known[holder].name, name)?;
                }
            }
            self.by_name.insert(name.clone(), known.len());
            known.push(enumerator);
        }
        Ok(())
    }

    fn add_alternatives(&mut self, known: &mut Vec<Alternative>, new: Vec<Alternative>) -> Result<(), String> {
        for Alternative { enumerators, field } in new {
            let (mut fresh, mut compared) = (Vec::new(), HashSet::default());
            for enumerator in enumerators {
                match *self.by_name.entry(enumerator.clone()).or_insert(known.len()) {
                    position if position == known.len() => fresh.push(enumerator),
                    position if !compared.insert(position) => {}
                    position => {
                        let what = format!("alternative for {}", excerpt(&enumerator));
                        same(&what, &describe(known[position].field.as_ref()), &describe(field.as_ref()))?;
                    }
                }
            }
            if !fresh.is_empty() {
                known.push(Alternative { enumerators: fresh, field });
            }
        }
        Ok(())
    }
}

/// Names the first way in which two definitions encode differently, leaving aside enumerators and alternatives.
fn compare(known: &TypeKind, new: &TypeKind) -> Result<(), String> {
    let (known, new) = (aspects(known), aspects(new));
    known.iter().zip(&new).try_for_each(|((what, known), (_, new))| same(what, known, new))
}

fn aspects(kind: &TypeKind) -> Vec<(&'static str, String)> {
    let (kind, mut aspects) = match kind {
        // Whether it is signed is left out: a FOM says that only in prose.
        TypeKind::Basic { bits, little_endian, .. } => {
            let order = if *little_endian && *bits > 8 { "little-endian" } else { "big-endian" };
            ("basic", vec![("size", bits.to_string()), ("byte order", order.into())])
        }
        TypeKind::Simple { representation } => ("simple", vec![("representation", representation.clone())]),
        TypeKind::Reference { representation, .. } => ("reference", vec![("representation", representation.clone())]),
        TypeKind::Enumerated { representation, .. } => ("enumerated", vec![("representation", representation.clone())]),
        TypeKind::Array { element, cardinality, encoding } => {
            let extents = cardinality.iter().map(ToString::to_string).collect::<Vec<_>>().join(" by ");
            (
                "array",
                vec![("element", element.clone()), ("cardinality", extents), ("encoding", format!("{encoding:?}"))],
            )
        }
        TypeKind::FixedRecord { fields } => {
            ("fixed record", fields.iter().map(Some).chain([None]).map(|field| ("field", describe(field))).collect())
        }
        TypeKind::VariantRecord { discriminant, encoding, .. } => (
            "variant record",
            vec![("discriminant", describe(Some(discriminant))), ("encoding", format!("{encoding:?}"))],
        ),
        TypeKind::Custom { encoding } => ("custom", vec![("encoding", encoding.clone())]),
    };
    aspects.insert(0, ("kind", kind.into()));
    aspects
}

fn describe(field: Option<&Field>) -> String {
    field.map_or("absent".into(), |field| format!("{} ({})", field.name, field.data_type))
}

fn same<T: PartialEq + ToString>(what: &str, known: &T, new: &T) -> Result<(), String> {
    if known == new {
        return Ok(());
    }
    Err(format!("the {what} is {} here but {} already", excerpt(&new.to_string()), excerpt(&known.to_string())))
}

fn agree<T: PartialEq + ToString>(what: &str, known: &mut Option<T>, new: Option<T>) -> Result<(), String> {
    match (&*known, new) {
        (Some(known), Some(new)) => return same(what, known, &new),
        (None, new) => *known = new,
        (Some(_), None) => {}
    }
    Ok(())
}

/// The first module to state a transportation or an order decides it, since neither changes what a value means.
fn merge_delivery(known: &mut Delivery, new: Delivery) {
    known.transportation = known.transportation.or(new.transportation);
    known.order = known.order.or(new.order);
    known.dimensions.extend(new.dimensions);
}

fn remove_repeats(names: &mut Vec<String>) {
    let mut seen = HashSet::default();
    names.retain(|name| seen.insert(name.clone()));
}

/// Every name that the module defines, other than those of classes, with what it belongs to.
fn names(module: &Module) -> impl Iterator<Item = (&str, &str)> {
    let in_classes = module.classes.iter().flat_map(|class| {
        let attributes = class.attributes.iter().flat_map(|a| [&a.name].into_iter().chain(&a.delivery.dimensions));
        let names = attributes.chain(&class.delivery.dimensions);
        names.map(|name| (class.name.as_str(), name.as_str()))
    });
    let in_types = module.data_types.iter().flat_map(|DataType { name, kind }| {
        let parts: Vec<&String> = match kind {
            TypeKind::Enumerated { enumerators, .. } => enumerators.iter().map(|e| &e.name).collect(),
            TypeKind::FixedRecord { fields } => fields.iter().map(|field| &field.name).collect(),
            TypeKind::VariantRecord { discriminant, alternatives, .. } => {
                alternatives.iter().flat_map(|a| &a.field).chain([discriminant]).map(|field| &field.name).collect()
            }
            _ => Vec::new(),
        };
        [("data types", name.as_str())].into_iter().chain(parts.into_iter().map(|part| (name.as_str(), part.as_str())))
    });
    in_classes.chain(in_types).chain(module.dimensions.iter().map(|dimension| ("dimensions", dimension.name.as_str())))
}

fn check_name(owner: &str, name: &str) -> Result<(), MergeError> {
    if (1..=limits::NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let rule = format!("a name has 1 to {} bytes and no control characters", limits::NAME_BYTES);
    Err(MergeError::invalid(format!("\"{}\" in {}", excerpt(name), excerpt(owner)), rule))
}
