//! An object as a script holds it: an id, whose fields and methods look at the scene.

use mlua::{Error, FromLua, Function, Lua, MetaMethod, Result, UserData, UserDataFields, UserDataMethods, Value};

use super::api::{LARGEST_VALUES, with};
use super::context::Context;
use super::geo::{Wish, course, pose_table};
use super::json;
use super::scene::Truth;
use crate::codelets::exchange::Deed;
use crate::codelets::values::encode;
use crate::federate::{ClassName, classes_of, find_attribute};
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::rpr::typed;
use crate::schema::{AttributeId, ClassKind};
use crate::vocabulary::class;
use crate::world::{Object, ObjectId, OwnedValues};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Handle(pub ObjectId);

impl FromLua for Handle {
    fn from_lua(value: Value, _: &Lua) -> Result<Self> {
        let data =
            value.as_userdata().ok_or_else(|| Error::runtime(format!("a {} is not an object", value.type_name())))?;
        Ok(*data.borrow()?)
    }
}

/// What a change gives a script: true, or false and why the object is not this gateway's to change.
type Done = (bool, Option<String>);

fn done(refusal: Option<String>) -> Result<Done> {
    Ok((refusal.is_none(), refusal))
}

const GONE: &str = "the object is gone";

impl Handle {
    /// Nothing if the object is gone.
    fn look<T>(self, lua: &Lua, look: impl FnOnce(&Context, &Object) -> Option<T>) -> Result<Option<T>> {
        Ok(with(lua, |context| look(context, context.scene.object(self.0)?)))
    }

    fn get(self, lua: &Lua, name: &str) -> Result<Value> {
        let json = self.look(lua, |Context { scene, .. }, object| {
            let attribute = find_attribute(classes_of(&scene.schema, object), name);
            // A value that does not decode is its owner's mistake, which must not stop those who read it.
            attribute.map(|it| scene.schema.to_json(it, &object.value(it.id)?).ok()).transpose()
        })?;
        json::to_lua(lua, &json.transpose().map_err(Error::runtime)?.unwrap_or_default())
    }

    fn owns(self, lua: &Lua, name: Option<&str>) -> Result<bool> {
        let owns = self.look(lua, |Context { scene, .. }, object| {
            let named = name.map(|name| find_attribute(classes_of(&scene.schema, object), name)).transpose();
            Some(named.map(|named| scene.owns(object, named.map_or(object.chief_attribute(), |it| it.id))))
        })?;
        owns.unwrap_or(Ok(false)).map_err(Error::runtime)
    }

    /// A change would carry the gateway's signature, and reach into another codelet's state.
    fn spare_codelets(self, Context { scene, .. }: &Context) -> Result<()> {
        match scene.object(self.0).filter(|object| scene.schema.is_a(object.class(), class::CODELET)) {
            Some(_) => Err(Error::runtime("a script cannot change a codelet")),
            None => Ok(()),
        }
    }

    /// Why the gateway may not write these, if it may not.
    fn refusal(self, context: &Context, mut attributes: impl Iterator<Item = AttributeId>) -> Option<String> {
        let Some(object) = context.scene.object(self.0) else { return Some(GONE.into()) };
        let foreign = attributes.find(|&attribute| !context.scene.owns(object, attribute))?;
        let declared = classes_of(&context.scene.schema, object).find_map(|class| class.attribute_by_id(foreign));
        Some(format!("{} is owned by {}", declared.map_or("it", |it| &it.name), object.owner(foreign)))
    }

    pub fn write(self, lua: &Lua, context: &mut Context, values: OwnedValues) -> Result<()> {
        let (writer, now) = (context.scene.writers[0], context.now);
        context.act(lua, Deed::Update { object: self.0, values: values.clone() })?;
        context.scene.entry_mut(self.0).into_iter().for_each(|entry| entry.object.foresee(&values, writer, now));
        Ok(())
    }

    fn set(self, lua: &Lua, attributes: &Value) -> Result<Done> {
        let json = json::fields(attributes, LARGEST_VALUES).map_err(Error::runtime)?;
        with(lua, |context| {
            self.spare_codelets(context)?;
            let schema = &context.scene.schema;
            let Some(object) = context.scene.object(self.0) else { return done(Some(GONE.into())) };
            let values = encode(schema, classes_of(schema, object), json).map_err(Error::runtime)?;
            let refusal = self.refusal(context, values.iter().map(|(attribute, _)| *attribute));
            if refusal.is_none() && !values.is_empty() {
                self.write(lua, context, values)?;
            }
            done(refusal)
        })
    }

    fn move_to(self, lua: &Lua, wish: Wish) -> Result<Done> {
        with(lua, |context| {
            if context.scene.object(self.0).is_some_and(|object| !object.is_entity()) {
                return Err(Error::runtime("only an entity can move; a node is placed by its Transform"));
            }
            if let Some(refusal) = self.refusal(context, [SPATIAL].into_iter()) {
                return done(Some(refusal));
            }
            let (motion, time, thresholds) =
                (wish.motion(context.scene.motion(self.0))?, context.now, context.caps.thresholds);
            if context.scene.object(self.0).is_some_and(|object| object.is_motion_due(&thresholds, time, &motion)) {
                self.write(lua, context, vec![(SPATIAL, typed::SPATIAL.encode(&motion))])?;
            }
            if let Some(entry) = context.scene.entry_mut(self.0) {
                entry.truth = Some(Box::new(Truth { motion, time, valid_at: entry.object.valid_at() }));
            }
            done(None)
        })
    }

    fn attach(self, lua: &Lua, name: &str) -> Result<Done> {
        with(lua, |context| {
            let (schema, writer) = (context.scene.schema.clone(), context.scene.writers[0]);
            let class = super::api::object_class(&schema, name)?;
            let Some(object) = context.scene.object(self.0) else { return done(Some(GONE.into())) };
            if !object.classes().any(|it| schema.is_a(it, class.id)) {
                context.act(lua, Deed::Attach { object: self.0, class: class.id })?;
                context
                    .scene
                    .entry_mut(self.0)
                    .into_iter()
                    .for_each(|it| it.object.foresee_set(&schema, class, writer));
            }
            done(None)
        })
    }

    fn delete(self, lua: &Lua) -> Result<Done> {
        with(lua, |context| {
            if self.0 != context.current {
                self.spare_codelets(context)?;
            }
            let refusal = self.refusal(context, [PRIVILEGE_TO_DELETE].into_iter());
            if refusal.is_none() {
                context.act(lua, Deed::Delete { object: self.0 })?;
                context.scene.remove(self.0);
            }
            done(refusal)
        })
    }

    fn acquire(self, lua: &Lua, stands_in: bool, callback: Option<Function>) -> Result<()> {
        with(lua, |context| {
            self.spare_codelets(context)?;
            let ticket = context.expect_answer(callback)?;
            context.act(lua, Deed::Acquire { object: self.0, ticket, stands_in })
        })
    }
}

impl UserData for Handle {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_meta_field(MetaMethod::Type, "Object");
        fields.add_field_method_get("id", |_, this| Ok(this.0.to_string()));
        fields.add_field_method_get("exists", |lua, this| Ok(this.look(lua, |_, _| Some(()))?.is_some()));
        fields.add_field_method_get("name", |lua, this| this.look(lua, |_, it| Some(it.name().into_owned())));
        fields.add_field_method_get("class", |lua, this| {
            this.look(lua, |context, it| Some(context.scene.schema.class(it.class())?.leaf_name().to_owned()))
        });
        fields.add_field_method_get("owner", |lua, this| {
            this.look(lua, |_, it| Some(it.owner(it.chief_attribute()).to_string()))
        });
        fields.add_field_method_get("parent", |lua, this| {
            this.look(lua, |context, _| context.scene.entry(this.0)?.parent.map(Handle))
        });
        fields
            .add_field_method_get("dis_id", |lua, this| this.look(lua, |_, it| Some(it.dis_key()?.entity.to_string())));
        fields.add_field_method_get("marking", |lua, this| {
            this.look(lua, |_, it| Some(it.entity_state()?.marking().to_string()))
        });
        fields.add_field_method_get("type", |lua, this| {
            this.look(lua, |_, it| Some(it.entity_state()?.entity_type().to_string()))
        });
        fields.add_field_method_get("course", |lua, this| this.look(lua, |it, _| it.scene.motion(this.0).map(course)));
        fields.add_field_method_get("silence", |lua, this| {
            this.look(lua, |context, it| Some(context.now.since(it.heard_at()).as_secs_f64()))
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Eq, |_, this, other: Value| {
            Ok(other.as_userdata().is_some_and(|other| other.borrow::<Self>().is_ok_and(|other| *other == *this)))
        });
        methods.add_meta_method(MetaMethod::ToString, |lua, this, ()| {
            Ok(this.look(lua, |_, it| it.given_name().map(String::from))?.unwrap_or_else(|| this.0.to_string()))
        });
        methods.add_method("get", |lua, this, name: String| this.get(lua, &name));
        methods.add_method("pose", |lua, this, ()| {
            with(lua, |context| context.scene.motion(this.0)).map(|motion| pose_table(lua, motion)).transpose()
        });
        methods.add_method("children", |lua, this, ()| {
            Ok(with(lua, |context| context.scene.children(this.0).map(Handle).collect::<Vec<_>>()))
        });
        methods.add_method("is", |lua, this, name: String| {
            with(lua, |Context { scene, .. }| {
                let class = ClassName::Text(&name).find(&scene.schema, ClassKind::Object).map_err(Error::runtime)?;
                Ok(scene.object(this.0).is_some_and(|it| it.classes().any(|it| scene.schema.is_a(it, class.id))))
            })
        });
        methods.add_method("owns", |lua, this, name: Option<String>| this.owns(lua, name.as_deref()));
        methods.add_method("set", |lua, this, attributes: Value| this.set(lua, &attributes));
        methods.add_method("move", |lua, this, wish| this.move_to(lua, wish));
        methods.add_method("attach", |lua, this, name: String| this.attach(lua, &name));
        methods.add_method("delete", |lua, this, ()| this.delete(lua));
        methods.add_method("acquire", |lua, this, callback| this.acquire(lua, false, callback));
        methods.add_method("stand_in", |lua, this, callback| this.acquire(lua, true, callback));
    }
}
