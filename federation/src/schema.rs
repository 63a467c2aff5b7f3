//! The vocabulary of a world: classes and data types as data, and reflection over values in their HLA encoding.
//!
//! ```
//! use serde_json::json;
//! use simfed_federation::schema::Schema;
//!
//! let schema = Schema::builtin();
//! let damage = schema.object_class("Aircraft").unwrap().attribute("DamageState").unwrap();
//! assert_eq!(schema.from_json(damage, &json!("Destroyed")).unwrap(), [0, 0, 0, 3]);
//! assert_eq!(schema.to_json(damage, &[0, 0, 0, 9]).unwrap(), json!(9));
//! ```

mod builtin;
mod class;
mod compile;
mod cursor;
mod decode;
mod default;
mod encode;
mod error;
mod ids;
mod layout;
pub mod limits;
mod merge;
mod module;
mod scalar;
mod structs;
mod xml;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

pub use class::{Attribute, Class, ClassKind};
pub use cursor::Cursor;
pub(crate) use cursor::pad;
#[cfg(feature = "store")]
pub(crate) use error::abridged;
pub(crate) use error::choices;
pub use error::{MergeError, ValueError, XmlError};
pub use ids::{AttributeId, ClassId};
pub use module::*;

use class::Classes;
use compile::Layouts;
use layout::Layout;

/// A set of classes and data types that is known to be consistent. Clones share their memory.
#[derive(Clone)]
pub struct Schema(Arc<Compiled>);

struct Compiled {
    definitions: Module,
    classes: Classes,
    layouts: Layouts,
}

impl Schema {
    /// HLA's predefined types, and the classes of RPR FOM 2.0 that [`crate::rpr`] maps to DIS.
    pub fn builtin() -> Self {
        static BUILTIN: LazyLock<Schema> =
            LazyLock::new(|| Schema::from_modules([builtin::module()]).expect("the built-in vocabulary is consistent"));
        BUILTIN.clone()
    }

    /// HLA's two root classes and its predefined types, and nothing else.
    pub fn predefined() -> Self {
        let mut module = builtin::module();
        module.classes.retain(|class| !class.name.contains('.'));
        module.data_types.retain(|data_type| data_type.name.starts_with("HLA"));
        Self::from_modules([module]).expect("the predefined types use no others")
    }

    /// A schema of these modules alone, without the built-in vocabulary. They must define every type that they use.
    pub fn from_modules(modules: impl IntoIterator<Item = Module>) -> Result<Self, MergeError> {
        Self::compile(merge::merge(Module::default(), modules)?, Layouts::default())
    }

    fn compile(definitions: Module, known: Layouts) -> Result<Self, MergeError> {
        let layouts = compile::layouts(&definitions, known)?;
        let classes = Classes::new(&definitions)?;
        Ok(Self(Arc::new(Compiled { definitions, classes, layouts })))
    }

    /// Adds a module. On an error the schema is as it was.
    pub fn merge(&mut self, module: Module) -> Result<(), MergeError> {
        self.merge_all([module])
    }

    /// Adds modules that may depend on each other, in any order. On an error the schema is as it was.
    pub fn merge_all(&mut self, modules: impl IntoIterator<Item = Module>) -> Result<(), MergeError> {
        let definitions = merge::merge(self.definitions().clone(), modules)?;
        if definitions == *self.definitions() {
            return Ok(());
        }
        // Forwarding waits for a merge, and most modules only add types.
        let are_kept = definitions.data_types.starts_with(&self.definitions().data_types);
        let merged = Self::compile(definitions, if are_kept { self.0.layouts.clone() } else { Layouts::default() })?;
        // Values that exist already must keep their meaning.
        for DataType { name, .. } in &self.definitions().data_types {
            if merged.0.layouts[name].moves_alternatives_of(&self.0.layouts[name]) {
                let cause = "a new alternative would change the padding of the others";
                return Err(MergeError::invalid(format!("data type {name}"), cause));
            }
        }
        *self = merged;
        Ok(())
    }

    /// Everything merged so far as one module, such as a late joiner needs.
    pub fn definitions(&self) -> &Module {
        &self.0.definitions
    }

    /// Every object and interaction class, parents before their children.
    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.0.classes.iter()
    }

    /// The object or interaction class with this id.
    #[inline]
    pub fn class(&self, id: ClassId) -> Option<&Class> {
        self.0.classes.get(id)
    }

    /// Finds an object class by its full name, with or without the root, or by an ending that no other class shares
    /// (`Aircraft`, `Platform.Aircraft`).
    pub fn object_class(&self, name: &str) -> Option<&Class> {
        self.0.classes.find(ClassKind::Object, name)
    }

    /// Finds an interaction class as [`Schema::object_class`] finds an object class.
    pub fn interaction_class(&self, name: &str) -> Option<&Class> {
        self.0.classes.find(ClassKind::Interaction, name)
    }

    /// Whether `class` is `ancestor` or descends from it. A class that the schema lacks is only itself.
    #[inline]
    pub fn is_a(&self, class: ClassId, ancestor: ClassId) -> bool {
        class == ancestor || self.class(class).is_some_and(|class| class.is_a(ancestor))
    }

    /// Decodes a value.
    pub fn to_json(&self, attribute: &Attribute, bytes: &[u8]) -> Result<Value, ValueError> {
        self.with_layout(attribute, |layout| decode::decode(layout, bytes, serde_json::value::Serializer))
    }

    /// Decodes a value straight to JSON text, which is appended. After an error `text` is as it was.
    pub fn write_json(&self, attribute: &Attribute, bytes: &[u8], text: &mut Vec<u8>) -> Result<(), ValueError> {
        let length = text.len();
        let write = |layout| decode::decode(layout, bytes, &mut serde_json::Serializer::new(&mut *text));
        self.with_layout(attribute, write).inspect_err(|_| text.truncate(length))
    }

    /// Encodes a value.
    pub fn from_json(&self, attribute: &Attribute, value: &Value) -> Result<Vec<u8>, ValueError> {
        self.with_layout(attribute, |layout| encode::encode(layout, value))
    }

    /// The plainest value of an attribute, encoded: zeros, the shortest arrays, and the enumerator 0 or else the first.
    pub fn default_value(&self, attribute: &Attribute) -> Result<Vec<u8>, ValueError> {
        self.with_layout(attribute, |layout| encode::encode(layout, &default::default(layout)?))
    }

    fn with_layout<'a, T>(
        &'a self,
        attribute: &Attribute,
        work: impl FnOnce(&'a Layout) -> Result<T, ValueError>,
    ) -> Result<T, ValueError> {
        match self.0.layouts.get(&attribute.data_type) {
            Some(layout) => work(layout),
            None => Err(ValueError::new(format!("this schema has no data type {}", attribute.data_type))),
        }
        .map_err(|error| error.in_field(&attribute.name))
    }
}

impl Default for Schema {
    fn default() -> Self {
        Self::builtin()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Module { classes, data_types, .. } = self.definitions();
        f.debug_struct("Schema").field("classes", &classes.len()).field("data_types", &data_types.len()).finish()
    }
}
