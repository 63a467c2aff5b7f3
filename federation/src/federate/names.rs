//! Classes and attributes as a program names them.

use super::{Error, Result};
use crate::schema::{Attribute, AttributeId, Class, ClassId, ClassKind, Schema, choices};
use crate::world::{Object, WorldError};

/// A class: its full name, an ending that no other class has (`"Aircraft"`), or its id (`rpr::class::AIRCRAFT`).
#[derive(Clone, Copy, Debug)]
pub enum ClassName<'a> {
    Text(&'a str),
    Id(ClassId),
}

impl<'a> From<&'a str> for ClassName<'a> {
    fn from(name: &'a str) -> Self {
        Self::Text(name)
    }
}

impl From<ClassId> for ClassName<'_> {
    fn from(id: ClassId) -> Self {
        Self::Id(id)
    }
}

impl ClassName<'_> {
    /// The class, of the `preferred` kind if both kinds have the name.
    pub fn find(self, schema: &Schema, preferred: ClassKind) -> Result<&Class> {
        let name = match self {
            Self::Id(id) => return Ok(schema.class(id).ok_or(WorldError::UnknownClass(id))?),
            Self::Text(name) => name,
        };
        let found = [schema.object_class(name), schema.interaction_class(name)].into_iter().flatten();
        found.max_by_key(|class| class.kind == preferred).ok_or_else(|| {
            let namesakes = choices(schema.classes().filter(|it| it.leaf_name() == name).map(|it| it.name.as_str()));
            let hint = match nearest(name, schema.classes().map(Class::leaf_name)) {
                _ if !namesakes.is_empty() => format!("it could be any of {namesakes}"),
                Some(hint) => hint,
                None => "is its FOM loaded?".into(),
            };
            Error::UnknownClass { name: name.into(), hint }
        })
    }
}

/// Some attributes: [`All`](Self::All), `&["Spatial", "Marking"]` or `&[attribute::SPATIAL]`.
#[derive(Clone, Copy, Debug)]
pub enum Attributes<'a> {
    /// All that the class has, or in a matter of ownership all that this federate may own or does.
    All,
    Named(&'a [&'a str]),
    Ids(&'a [AttributeId]),
}

macro_rules! lists {
    ($($variant:ident: $item:ty),*) => {$(
        impl<'a> From<&'a [$item]> for Attributes<'a> {
            fn from(list: &'a [$item]) -> Self {
                Self::$variant(list)
            }
        }

        impl<'a, const N: usize> From<&'a [$item; N]> for Attributes<'a> {
            fn from(list: &'a [$item; N]) -> Self {
                Self::$variant(list)
            }
        }

        impl<'a> From<&'a Vec<$item>> for Attributes<'a> {
            fn from(list: &'a Vec<$item>) -> Self {
                Self::$variant(list)
            }
        }
    )*};
}
lists!(Named: &'a str, Ids: AttributeId);

impl Attributes<'_> {
    pub(super) fn of_class(self, class: &Class) -> Result<Option<Vec<AttributeId>>> {
        self.among(std::iter::once(class))
    }

    /// Their ids, or `None` for all.
    pub fn among<'s>(self, classes: impl Iterator<Item = &'s Class> + Clone) -> Result<Option<Vec<AttributeId>>> {
        match self {
            Self::All => Ok(None),
            Self::Named(names) => names.iter().map(|name| Ok(Some(attribute(classes.clone(), name)?.id))).collect(),
            Self::Ids(ids) => Ok(Some(ids.to_vec())),
        }
    }
}

/// An object's class and its attribute sets.
pub fn classes_of<'s>(schema: &'s Schema, object: &'s Object) -> impl Iterator<Item = &'s Class> + Clone {
    object.classes().filter_map(|class| schema.class(class))
}

/// The attribute or parameter with this name in any of the classes.
pub fn attribute<'s>(classes: impl Iterator<Item = &'s Class> + Clone, name: &str) -> Result<&'s Attribute> {
    classes.clone().find_map(|class| class.attribute(name)).ok_or_else(|| {
        let names = classes.clone().flat_map(Class::attributes).map(|it| it.name.as_str());
        let hint = nearest(name, names.clone()).unwrap_or_else(|| format!("it has {}", choices(names)));
        let class = classes.clone().next().map_or("its class", Class::leaf_name).into();
        Error::UnknownAttribute { class, name: name.into(), hint }
    })
}

fn nearest<'s>(name: &str, known: impl Iterator<Item = &'s str>) -> Option<String> {
    const MOST_SLIPS: usize = 2;
    let name = name.to_lowercase();
    let length = name.chars().count();
    // A distance costs the product of two lengths, and the name may be a script's or a client's.
    let alike = known.filter(|known| known.chars().count().abs_diff(length) <= MOST_SLIPS);
    let distances = alike.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    distances.min().filter(|&(distance, _)| distance <= MOST_SLIPS).map(|(_, known)| format!("did you mean {known:?}?"))
}
