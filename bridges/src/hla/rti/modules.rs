//! FOM modules, from what a federate hands over to the world's schema.

use std::fmt::Display;
use std::io::{self, Cursor};
use std::mem::take;
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;
use simfed_federation::schema::{ClassDefinition, ClassId, MergeError, Module, RtiOptions, Schema, limits};
use simfed_federation::text::{read_at_most, read_bytes};
use simfed_federation::world::World;

use super::federate::Switches;
use super::{Execution, Result, mom};
use crate::hla::Exception;
use crate::hla::messages::{Call, FomModule, RangeBounds, ResignAction};

/// The XML of one call's modules together, once unzipped.
const MOST_XML_BYTES: usize = 2 * limits::XML_BYTES;
/// Of different modules, of switches and of update rates, in one execution.
const MOST_ENTRIES: usize = 4096;
/// The XML that an execution keeps for the MOM to give out.
const MOST_KEPT_XML_BYTES: usize = 16 << 20;
/// The built-in classes that are simfed's own. A FOM that gives one other attributes means something else by the name.
const OWN_CLASSES: [&str; 5] = ["Node", "Model", "Rights", "Persistent", "Event"];

/// A module that has been read.
#[derive(Debug)]
struct Source {
    hash: blake3::Hash,
    xml: Vec<u8>,
    module: Module,
    options: RtiOptions,
    is_mim: bool,
}

/// The FOM modules of one call, unzipped and parsed, or why they could not be.
///
/// Reading them is slow and needs nothing of the RTI, so any thread may do it.
#[derive(Debug)]
pub struct Modules(Result<Vec<Source>>);

/// A module that has been merged. Its XML is empty if there was no room for it.
#[derive(Debug)]
pub(super) struct Merged {
    pub name: String,
    pub xml: Vec<u8>,
    pub is_mim: bool,
}

/// What an execution keeps of its modules besides the schema. Whoever first states a switch or a rate decides it.
#[derive(Debug, Default)]
pub(super) struct Fom {
    /// By a hash of their XML, since most federates bring the same ones.
    pub merged: IndexMap<blake3::Hash, Merged, foldhash::fast::RandomState>,
    /// The values are in lower case.
    switches: HashMap<String, String>,
    /// In hertz.
    pub rates: IndexMap<String, f64, foldhash::fast::RandomState>,
}

impl Modules {
    /// Whether a call has any to read.
    #[inline]
    pub fn are_in(call: &Call) -> bool {
        match call {
            Call::JoinFederationExecutionWithModules { modules, .. }
            | Call::JoinFederationExecutionWithNameAndModules { modules, .. } => !modules.is_empty(),
            _ => (6..=11).contains(&call.number()),
        }
    }

    /// Takes the modules out of a call. Those given as URLs come from the folder.
    pub fn read(call: &mut Call, folder: Option<&Path>) -> Self {
        let (modules, mim) = match call {
            Call::CreateFederationExecution { module, .. } | Call::CreateFederationExecutionWithTime { module, .. } => {
                (vec![take(module)], None)
            }
            Call::CreateFederationExecutionWithModules { modules, .. }
            | Call::CreateFederationExecutionWithModulesAndTime { modules, .. }
            | Call::JoinFederationExecutionWithModules { modules, .. }
            | Call::JoinFederationExecutionWithNameAndModules { modules, .. } => (take(modules), None),
            Call::CreateFederationExecutionWithMIM { modules, mim, .. }
            | Call::CreateFederationExecutionWithMIMAndTime { modules, mim, .. } => (take(modules), Some(take(mim))),
            _ => (Vec::new(), None),
        };
        Self(open(modules, mim, folder))
    }
}

fn open(modules: Vec<FomModule>, mim: Option<FomModule>, folder: Option<&Path>) -> Result<Vec<Source>> {
    require!(modules.len() <= MOST_ENTRIES, ErrorReadingFOM, "at most {MOST_ENTRIES} modules can be given");
    let is_standard =
        matches!(&mim, Some(FomModule::Url(name) | FomModule::File { name, .. }) if name == "HLAstandardMIM");
    require!(!is_standard, DesignatorIsHLAstandardMIM, "leave the MIM out to get the standard one");
    let mut room = MOST_XML_BYTES;
    let mut open_one = |module, is_mim| {
        let most = room.min(limits::XML_BYTES);
        let (name, xml) = match module {
            FomModule::Absent => {
                Err(exception!(CouldNotOpenFOM, "a module is neither a file, a ZIP archive nor a URL"))
            }
            FomModule::File { name, content } => Ok((name, content)),
            FomModule::Compressed(archive) => {
                unzip(&archive, most).map_err(|error| exception!(ErrorReadingFOM, "a zipped module: {error}"))
            }
            FomModule::Url(url) => read_named(&url, folder, most),
        }?;
        room = room.saturating_sub(xml.len());
        let name: String = name.chars().take(limits::NAME_BYTES).collect();
        let (module, options) =
            Module::from_xml_with_options(&xml).map_err(|error| exception!(ErrorReadingFOM, "{name:?}, {error}"))?;
        Ok(Source { hash: blake3::hash(&xml), xml, module: Module { name, ..module }, options, is_mim })
    };
    let modules = mim.map(|mim| (mim, true)).into_iter().chain(modules.into_iter().map(|it| (it, false)));
    modules.map(|(module, is_mim)| open_one(module, is_mim).map_err(|error| about(error, is_mim))).collect()
}

/// Each exception about a FOM has a twin about the MIM.
fn about(mut exception: Exception, is_mim: bool) -> Exception {
    if is_mim {
        exception.name = exception.name.replace("FOM", "MIM").into();
    }
    exception
}

fn unzip(archive: &[u8], most: usize) -> io::Result<(String, Vec<u8>)> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive))?;
    if archive.len() != 1 {
        return Err(io::Error::other(format!("the archive has {} entries, and must have one", archive.len())));
    }
    let entry = archive.by_index(0)?;
    Ok((String::from_utf8_lossy(entry.name_raw()).into_owned(), read_at_most(entry, most)?))
}

/// Only the last part of the URL counts, so it can name nothing outside the folder.
fn read_named(url: &str, folder: Option<&Path>, most: usize) -> Result<(String, Vec<u8>)> {
    let name = url.rsplit(['/', '\\', ':']).next().unwrap_or(url);
    let Some(path) = folder.map(|folder| folder.join(name)) else {
        return Err(exception!(
            CouldNotOpenFOM,
            "{url:?} came as a URL, which is never fetched, and the gateway has no FOM folder"
        ));
    };
    require!(
        path.is_file(),
        CouldNotOpenFOM,
        "URLs are never fetched, and the gateway's FOM folder has no file {name:?}"
    );
    let xml = read_bytes(&path, most);
    Ok((name.to_owned(), xml.map_err(|error| exception!(CouldNotOpenFOM, "{name:?}: {error}"))?))
}

/// Our statement of the MIM's types is left out where it can be, so that it never contradicts the real one.
fn merge_with_types(
    schema: &Schema,
    mut modules: Vec<Module>,
    mut merge: impl FnMut(Vec<Module>) -> std::result::Result<(), MergeError>,
) -> std::result::Result<(), MergeError> {
    match merge(modules.clone()) {
        Err(MergeError::Invalid { .. }) => {
            modules.push(mom::missing_types(schema, &modules));
            merge(modules)
        }
        merged => merged,
    }
}

fn clash_with_built_in(cause: impl Display) -> Exception {
    exception!(
        InconsistentFOM,
        "{cause}. The shared world has RPR FOM 2.0's classes and simfed's own built in; rename yours, or create a \
         federation execution of another name, which has none"
    )
}

fn refusal(error: &MergeError, modules: &[Module], is_shared: bool) -> Exception {
    let fails_on = |schema: Schema| {
        let merged = merge_with_types(&schema, modules.to_vec(), |modules| schema.clone().merge_all(modules));
        merged.as_ref().err() == Some(error)
    };
    match error {
        _ if is_shared && fails_on(Schema::builtin()) && !fails_on(Schema::predefined()) => clash_with_built_in(error),
        MergeError::Conflict { .. } | MergeError::Collision(..) => exception!(InconsistentFOM, "{error}"),
        _ => exception!(InvalidFOM, "{error}"),
    }
}

fn check_own_classes(module: &Module) -> Result<()> {
    let built_in = Schema::builtin();
    let is_own = |class: &&ClassDefinition| class.name.split('.').nth(1).is_some_and(|it| OWN_CLASSES.contains(&it));
    for class in module.classes.iter().filter(is_own) {
        let Some(ours) = built_in.class(ClassId::of(&class.name)) else { continue };
        if let Some(added) = class.attributes.iter().find(|it| ours.attribute(&it.name).is_none()) {
            let (module, class, added) = (&module.name, &class.name, &added.name);
            return Err(clash_with_built_in(format_args!("module {module:?} adds {added:?} to {class}")));
        }
    }
    Ok(())
}

impl Execution {
    /// Adds modules to the world's schema, all or none, and with the first the classes of the MOM. Returns their
    /// indices among the execution's.
    pub fn merge_modules(&mut self, world: &mut World, modules: Modules) -> Result<Vec<usize>> {
        let (mut sources, fom) = (modules.0?, &self.fom);
        let hashes: Vec<_> = sources.iter().map(|source| source.hash).collect();
        sources.retain(|source| !fom.merged.contains_key(&source.hash));
        let rates = fom.rates.len() + sources.iter().map(|source| source.options.update_rates.len()).sum::<usize>();
        let fits = rates.max(fom.merged.len() + sources.len()) <= MOST_ENTRIES;
        require!(fits, InvalidFOM, "an execution has at most {MOST_ENTRIES} modules and as many update rates");
        sources.iter().filter(|_| self.is_shared).try_for_each(|source| check_own_classes(&source.module))?;
        let schema = world.schema().clone();
        let modules = || {
            let given = sources.iter().map(|source| source.module.clone());
            mom::missing_classes(&schema).into_iter().chain(given).collect::<Vec<_>>()
        };
        if let added = modules()
            && !added.is_empty()
        {
            merge_with_types(&schema, added, |modules| world.merge_modules(modules))
                .map_err(|error| refusal(&error, &modules(), self.is_shared))?;
        }
        self.handles.refresh(world);
        let is_news = !sources.is_empty();
        sources.into_iter().for_each(|source| self.remember(source));
        if is_news {
            self.report_federation(world, &["HLAFOMmoduleDesignatorList", "HLAcurrentFDD"]);
        }
        Ok(hashes.iter().filter_map(|hash| self.fom.merged.get_index_of(hash)).collect())
    }

    fn remember(&mut self, Source { hash, xml, module, options, is_mim }: Source) {
        let Fom { merged, switches, rates } = &mut self.fom;
        for (switch, value) in options.switches.into_iter().take(MOST_ENTRIES.saturating_sub(switches.len())) {
            switches.entry(switch).or_insert_with(|| value.to_ascii_lowercase());
        }
        for (rate, hertz) in options.update_rates {
            rates.entry(rate).or_insert(hertz);
        }
        for (name, range) in options.default_ranges {
            let Some(dimension) = self.handles.dimension(&name) else { continue };
            self.regions.defaults.entry(dimension).or_insert(RangeBounds { lower: range.start, upper: range.end });
        }
        let has_room = merged.values().map(|it| it.xml.len()).sum::<usize>() + xml.len() <= MOST_KEPT_XML_BYTES;
        merged.entry(hash).or_insert(Merged {
            name: module.name,
            xml: if has_room { xml } else { Vec::new() },
            is_mim,
        });
    }
}

impl Fom {
    /// The modules but the MIM, in the order in which they came.
    pub fn modules(&self) -> impl Iterator<Item = &Merged> {
        self.merged.values().filter(|module| !module.is_mim)
    }

    /// The MIM, if a federate brought one.
    pub fn mim(&self) -> Option<&Merged> {
        self.merged.values().rfind(|module| module.is_mim)
    }

    pub fn set_switch(&mut self, name: &str, is_on: bool) {
        self.switches.insert(name.into(), is_on.to_string());
    }

    /// A switch that no module states is off.
    pub fn switch(&self, name: &str) -> bool {
        self.switches.get(name).is_some_and(|value| value == "true" || value == "1")
    }

    /// The switches that a federate starts with.
    pub fn initial_switches(&self, has_report_file: bool) -> Switches {
        Switches {
            class_relevance: self.switch("objectClassRelevanceAdvisory"),
            attribute_relevance: self.switch("attributeRelevanceAdvisory"),
            attribute_scope: self.switch("attributeScopeAdvisory"),
            interaction_relevance: self.switch("interactionRelevanceAdvisory"),
            convey_regions: self.switch("conveyRegionDesignatorSets"),
            service_reporting: self.switch("serviceReporting"),
            exception_reporting: self.switch("exceptionReporting"),
            reports_to_file: has_report_file && self.switch("sendServiceReportsToFile"),
            automatic_resign: match self.switches.get("automaticResignAction").map_or("", String::as_str) {
                "unconditionallydivestattributes" => ResignAction::UnconditionallyDivestAttributes,
                "deleteobjects" => ResignAction::DeleteObjects,
                "cancelpendingownershipacquisitions" => ResignAction::CancelPendingOwnershipAcquisitions,
                "deleteobjectsthendivest" => ResignAction::DeleteObjectsThenDivest,
                "noaction" => ResignAction::NoAction,
                _ => ResignAction::CancelThenDeleteThenDivest,
            },
        }
    }

    /// The index of an update rate. The default rate has none, and no limit.
    pub fn rate_named(&self, name: &str) -> Result<Option<usize>> {
        let index = self.rates.get_index_of(name);
        let is_valid = index.is_some() || matches!(name, "" | "HLAdefault" | "HLAdefaultUpdateRate");
        require!(is_valid, InvalidUpdateRateDesignator, "no module defines the update rate {name:?}");
        Ok(index)
    }

    /// 0 stands for no limit.
    pub fn hertz(&self, rate: Option<usize>) -> f64 {
        rate.map_or(0.0, |index| self.rates[index])
    }

    /// The least time between two best-effort reflections.
    #[inline]
    pub fn spacing(&self, rate: Option<usize>) -> Duration {
        rate.and_then(|index| Duration::try_from_secs_f64(1.0 / self.rates[index]).ok()).unwrap_or_default()
    }
}
