//! Reports of a federate's calls, callbacks and exceptions, and of its loss.

use std::fmt::{self, Debug, Write as _};
use std::fs::File;
use std::io::{self, Write as _};
use std::path::PathBuf;

use simfed_federation::schema::ClassId;
use simfed_federation::world::World;

use super::classes::SERVICE_REPORT;
use super::encoding::{list, number, text, time};
use crate::hla::messages::{Call, Callback, FederateHandle, Response};
use crate::hla::rti::federate::Federate;
use crate::hla::rti::handles::RTI;
use crate::hla::rti::{Execution, Request, Result};
use crate::hla::{Outlet, SessionId};

/// The last number in each service group but that of the support services.
const LAST_CALLS: [u32; 6] = [34, 55, 77, 88, 108, 123];
const LAST_CALLBACKS: [u32; 4] = [21, 25, 48, 57];
const LONGEST_ARGUMENT: usize = 1024;
/// The report file stops growing here.
const MOST_FILE_BYTES: u64 = 1 << 30;

/// A call or a callback. Its arguments are left out if only exceptions are reported.
pub struct Invocation {
    name: &'static str,
    group: u32,
    arguments: Vec<String>,
}

impl Invocation {
    fn new(name: &'static str, number: u32, lasts: &[u32]) -> Self {
        Self { name, group: lasts.partition_point(|&last| last < number) as u32, arguments: Vec::new() }
    }

    fn service(&self) -> String {
        self.name[..1].to_ascii_lowercase() + &self.name[1..]
    }
}

/// Text that refuses to grow long, so that a large value costs little to show.
struct Short(String);

impl fmt::Write for Short {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let fitting = piece.floor_char_boundary(LONGEST_ARGUMENT - self.0.len());
        self.0.push_str(&piece[..fitting]);
        if fitting == piece.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

fn shown(name: &str, value: &dyn Debug) -> String {
    let mut short = Short(String::new());
    if write!(short, "{name}: {value:?}").is_ok() { short.0 } else { short.0 + "..." }
}

impl Federate {
    pub fn hears_service_reports(&self) -> bool {
        self.declared.subscribed_interactions.contains_key(&SERVICE_REPORT)
    }

    pub fn invocation(&self, call: &Call) -> Invocation {
        let mut invocation = Invocation::new(call.name(), call.number(), &LAST_CALLS);
        if self.switches.service_reporting {
            call.show_fields(|name, value| invocation.arguments.push(shown(name, value)));
        }
        invocation
    }
}

impl Request<'_> {
    /// Refuses a subscription to the reports of the caller's own services.
    pub fn check_may_hear(&self, class: ClassId) -> Result<()> {
        let is_free = class != SERVICE_REPORT || !self.federate().switches.service_reporting;
        require!(is_free, FederateServiceInvocationsAreBeingReportedViaMOM, "turn service reporting off first");
        Ok(())
    }
}

impl Execution {
    /// After a change of switches or of federates.
    pub fn notice_reporting(&mut self) {
        let mut switches = self.federates.values().map(|federate| federate.switches);
        self.is_reporting = switches.any(|it| it.service_reporting || it.exception_reporting);
    }

    pub fn report_call(&mut self, world: &World, caller: FederateHandle, invocation: Invocation, outcome: &Result) {
        let switches = self.federates[&caller].switches;
        if let (Err(exception), true) = (outcome, switches.exception_reporting) {
            let parameters =
                vec![("HLAservice", text(&invocation.service())), ("HLAexception", text(&exception.to_string()))];
            self.report_on(world, caller, None, ("HLAreportException", parameters));
        }
        if switches.service_reporting {
            self.report_service(world, caller, invocation, outcome);
        }
    }

    fn report_service(&mut self, world: &World, about: FederateHandle, invocation: Invocation, outcome: &Result) {
        let returned = outcome.as_ref().ok().filter(|it| **it != Response::Done).map(|it| shown("result", it));
        let exception = outcome.as_ref().err().map(ToString::to_string);
        let federate = self.federates.get_mut(&about).expect("the federate is joined");
        let (service, serial) = (invocation.service(), federate.counts.services_reported);
        federate.counts.services_reported += 1;
        if let Some(lines) = self.report_lines.as_mut().filter(|_| federate.switches.reports_to_file) {
            let line = serde_json::json!({
                "execution": self.name, "federate": federate.name, "serial": serial, "service": service,
                "arguments": invocation.arguments, "returned": returned, "exception": exception,
            });
            return lines.push(line.to_string());
        }
        let parameters = vec![
            ("HLAservice", text(&service)),
            ("HLAsuccessIndicator", number(outcome.is_ok())),
            ("HLAsuppliedArguments", list(invocation.arguments.iter().map(|it| text(it)))),
            ("HLAreturnedArguments", list(returned.map(|it| text(&it)))),
            ("HLAexception", text(&exception.unwrap_or_default())),
            ("HLAserialNumber", number(serial)),
        ];
        self.report_on(world, about, Some(invocation.group), ("HLAreportServiceInvocation", parameters));
    }

    /// Says that a federate's session has ended before it resigned.
    pub fn report_lost(&mut self, world: &World, federate: FederateHandle, reason: &str) {
        let parameters = vec![
            ("HLAfederateName", text(&self.federates[&federate].name)),
            ("HLAtimeStamp", time(Some(self.timeline.time(federate)))),
            ("HLAfaultDescription", text(reason)),
        ];
        self.report_on(world, federate, None, ("HLAreportFederateLost", parameters));
    }
}

/// An outlet that notes the callbacks to federates whose services are reported.
pub struct Witness<'a, O> {
    outlet: &'a mut O,
    watched: Vec<(SessionId, FederateHandle)>,
    seen: Vec<(FederateHandle, Invocation)>,
}

impl<'a, O> Witness<'a, O> {
    pub fn new(execution: &Execution, outlet: &'a mut O) -> Self {
        let watched = execution.federates.values().filter(|it| it.switches.service_reporting);
        Self { outlet, watched: watched.map(|it| (it.session, it.handle)).collect(), seen: Vec::new() }
    }

    pub fn report(self, execution: &mut Execution, world: &World) {
        for (federate, invocation) in self.seen {
            execution.report_service(world, federate, invocation, &Ok(Response::Done));
        }
    }
}

impl<O: Outlet> Outlet for Witness<'_, O> {
    fn callback(&mut self, session: SessionId, callback: &Callback) {
        // A report of a report would cause the next.
        let is_report = matches!(callback, Callback::ReceiveInteraction { producer: RTI, .. });
        if let Some(&(_, federate)) = self.watched.iter().find(|it| it.0 == session && !is_report) {
            let mut invocation = Invocation::new(callback.name(), callback.number(), &LAST_CALLBACKS);
            callback.show_fields(|name, value| invocation.arguments.push(shown(name, value)));
            self.seen.push((federate, invocation));
        }
        self.outlet.callback(session, callback);
    }

    fn is_backed_up(&self, session: SessionId) -> bool {
        self.outlet.is_backed_up(session)
    }
}

/// The file to which service reports are appended. It is opened for the first.
#[derive(Debug)]
pub struct ReportFile {
    path: PathBuf,
    file: Option<File>,
    pub lost: u64,
}

impl ReportFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, lost: 0 }
    }

    /// Takes the lines.
    pub fn append(&mut self, lines: &mut Vec<String>) {
        if !lines.is_empty() && self.write(&(lines.join("\n") + "\n")).is_err() {
            self.lost += lines.len() as u64;
        }
        lines.clear();
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(File::options().create(true).append(true).open(&self.path)?),
        };
        if file.metadata()?.len() + text.len() as u64 > MOST_FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        file.write_all(text.as_bytes())
    }
}
