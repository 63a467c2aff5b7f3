//! Conservative synchronization of one execution's federates, as a plain value. `M` is a message.
//!
//! Each regulating federate has a least timestamp that it can still send. The least of the others' is a federate's
//! GALT, up to which it gets messages and grants.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use super::agenda::{Agenda, Horizon, UNBOUNDED};
use super::member::{Advance, Event, Member, Sent, Standing, Waiting};
use crate::hla::messages::{FederateHandle, RetractionHandle};
use crate::hla::rti::Result;
use crate::hla::rti::execution::TimeType;

/// How many of a federate's messages can be retractable. Beyond that the oldest no longer is.
const MOST_RETRACTABLE: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Timeline<M> {
    /// The federates that have made a call of time management.
    members: BTreeMap<FederateHandle, Member<M>>,
    agenda: Agenda,
    /// Those whose [`Standing`] may have changed since anyone asked.
    stirred: BTreeSet<FederateHandle>,
    /// Its members' messages may bear the handles that those had at the save.
    is_restored: bool,
    events: VecDeque<(FederateHandle, Event<M>)>,
    /// How many retraction handles have been given out.
    stamped: u64,
    /// The time of a save that has yet to begin.
    save_time: Option<u64>,
    is_unsettled: bool,
}

impl<M> Default for Timeline<M> {
    fn default() -> Self {
        let (members, events, agenda, stirred) = Default::default();
        Self { members, agenda, stirred, events, stamped: 0, save_time: None, is_unsettled: false, is_restored: false }
    }
}

impl<M> Timeline<M> {
    #[inline]
    pub fn is_unused(&self) -> bool {
        self.members.is_empty()
    }

    /// Whether [`Self::settle`] may have something to do.
    #[inline]
    pub fn is_unsettled(&self) -> bool {
        self.is_unsettled
    }

    pub fn unsettle(&mut self) {
        self.is_unsettled = true;
    }

    /// Does nothing for a member.
    pub fn join(&mut self, federate: FederateHandle, time_type: TimeType) {
        self.members.entry(federate).or_insert_with(|| Member::new(time_type));
    }

    /// What the federate has sent stays on its way, and it holds nobody back any more.
    pub fn leave(&mut self, federate: FederateHandle) {
        if let Some(member) = self.members.remove(&federate) {
            self.agenda.remove(federate, &member);
            self.is_unsettled = true;
        }
        for sent in self.members.values_mut().flat_map(|member| member.sent.values_mut()) {
            sent.delivered_to.retain(|to| *to != federate);
        }
        self.events.retain(|(to, _)| *to != federate);
    }

    /// Goes back to a copy, whose federates now have the handles of their `successors`.
    pub fn restore(&mut self, saved: &Self, successors: &BTreeMap<FederateHandle, FederateHandle>)
    where
        M: Clone,
    {
        self.stirred.extend(self.members.keys());
        self.members = saved.members.iter().map(|(it, member)| (successors[it], member.clone())).collect();
        for sent in self.members.values_mut().flat_map(|member| member.sent.values_mut()) {
            sent.delivered_to = sent.delivered_to.iter().filter_map(|it| successors.get(it).copied()).collect();
        }
        (self.agenda, self.is_restored) = (Agenda::default(), true);
        self.change_all();
    }

    pub fn change(&mut self, federate: FederateHandle) -> &mut Member<M> {
        self.is_unsettled = true;
        let member = self.members.get_mut(&federate).expect("it has joined the timeline");
        self.agenda.open(federate, member);
        self.stirred.insert(federate);
        member
    }

    fn change_all(&mut self) {
        self.is_unsettled = true;
        self.members.iter().for_each(|(&federate, member)| self.agenda.open(federate, member));
        self.stirred.extend(self.members.keys());
    }

    pub fn take_stirred(&mut self) -> BTreeSet<FederateHandle> {
        std::mem::take(&mut self.stirred)
    }

    pub fn time(&self, federate: FederateHandle) -> u64 {
        self.members.get(&federate).map_or(0, |member| member.time)
    }

    /// `None` for a federate that has made no call of time management.
    pub fn member(&self, federate: FederateHandle) -> Option<&Member<M>> {
        self.members.get(&federate)
    }

    pub fn standing(&self, federate: FederateHandle) -> Standing {
        self.member(federate).map(Member::standing).unwrap_or_default()
    }

    /// Roughly the bytes of all waiting messages.
    pub fn weight(&self) -> usize {
        self.members.values().map(Member::weight).sum()
    }

    pub fn lookahead(&self, federate: FederateHandle) -> Result<u64> {
        self.members[&federate].actual_lookahead()
    }

    /// `None` while no other federate regulates.
    pub fn galt(&self, federate: FederateHandle) -> Option<u64> {
        Some(self.horizon().galt(federate)).filter(|galt| *galt != UNBOUNDED)
    }

    pub fn lits(&self, federate: FederateHandle) -> Option<u64> {
        self.galt(federate).into_iter().chain(self.member(federate).and_then(Member::first_stamp)).min()
    }

    fn horizon(&self) -> Horizon {
        self.agenda.horizon(&self.members)
    }

    pub fn request(&mut self, federate: FederateHandle, kind: Advance, time: u64) -> Result<()> {
        self.change(federate).request(kind, time)
    }

    /// A federate that could send into the past of a constrained one first moves to the time of the foremost.
    pub fn regulate(&mut self, federate: FederateHandle, lookahead: u64) -> Result<()> {
        let others = self.members.iter().filter(|(it, member)| **it != federate && member.is_constrained());
        let (reached, open) =
            others.fold((0, 0), |(reached, open), (_, it)| (it.reached.max(reached), it.open.max(open)));
        let member = self.change(federate);
        member.check_may_regulate()?;
        member.lookahead = Some(lookahead);
        let mut time = member.time;
        if member.least_stamp_at(time) < reached.max(open) {
            (time, member.open) = (time.max(reached), member.open.max(open));
        }
        member.advance = Some((Advance::Regulate, time));
        Ok(())
    }

    /// Stops the constrained federates at a time that none of them can have passed, in place of any other.
    pub fn request_save(&mut self, federate: FederateHandle, time: u64) -> Result<()> {
        let member = &self.members[&federate];
        let own = member.is_regulating().then(|| member.least_stamp_at(member.target()));
        let Some(least) = own.or_else(|| self.galt(federate)) else {
            return Err(exception!(FederateUnableToUseTime, "no federate regulates"));
        };
        let allowed = member.time_type.number(least);
        require!(time >= least, LogicalTimeAlreadyPassed, "no save can come before {allowed}");
        (self.save_time, self.is_unsettled) = (Some(time), true);
        Ok(())
    }

    pub fn save_time(&self) -> Option<u64> {
        self.save_time
    }

    /// Lets time go past that of the save.
    pub fn take_save_time(&mut self) -> Option<u64> {
        self.save_time.take().inspect(|_| self.change_all())
    }

    /// Whether every constrained federate waits at the time of the save.
    pub fn is_ready_to_save(&self) -> bool {
        self.save_time.is_some_and(|save| {
            let (horizon, mut members) = (self.horizon(), self.members.iter());
            members.all(|(&it, member)| !member.is_constrained() || member.has_reached_save(horizon.galt(it), save))
        })
    }

    /// Checks a message that is to go in timestamp order. `None` if it cannot, since its sender does not regulate.
    ///
    /// The handle has the sender in its high half, and in its low half a number that is unique by itself.
    pub fn stamp(&mut self, sender: FederateHandle, time: u64) -> Result<Option<RetractionHandle>> {
        let Some(member) = self.members.get_mut(&sender).filter(|it| it.is_regulating()) else { return Ok(None) };
        let least = member.least_stamp_at(member.target());
        let allowed = member.time_type.number(least);
        require!(time >= least, InvalidLogicalTime, "the federate's time and lookahead allow nothing before {allowed}");
        let settled = member.ahead_of(member.time);
        while member.sent.len() >= MOST_RETRACTABLE || member.sent.values().next().is_some_and(|it| it.time <= settled)
        {
            member.sent.pop_first();
        }
        self.stamped += 1;
        let retraction = RetractionHandle(sender.0 << 32 | u64::from(self.stamped as u32));
        if time > settled {
            member.sent.insert(retraction, Sent { time, delivered_to: Vec::new() });
        }
        Ok(Some(retraction))
    }

    /// Whether a message must be [held](Self::hold). It has a `time` if it was sent in timestamp order.
    pub fn must_wait(&self, receiver: FederateHandle, time: Option<u64>) -> bool {
        self.members.get(&receiver).is_some_and(|member| member.must_wait(time))
    }

    pub fn hold(
        &mut self,
        receiver: FederateHandle,
        time: Option<u64>,
        retraction: Option<RetractionHandle>,
        weight: usize,
        message: M,
    ) {
        let Some(member) = self.members.get_mut(&receiver) else { return };
        if member.advance.is_some() {
            self.agenda.open(receiver, member);
            self.is_unsettled = true;
        }
        let waiting = Waiting { message, weight, retraction };
        member.hold(time, waiting, &mut |event| self.events.push_back((receiver, event)));
    }

    /// Remembers whom to ask if the message is retracted.
    pub fn note_delivery(&mut self, receiver: FederateHandle, retraction: Option<RetractionHandle>) {
        let Some(retraction) = retraction else { return };
        let senders = self.possible_senders(retraction);
        if let Some(sent) = self.members.range_mut(senders).find_map(|(_, sender)| sender.sent.get_mut(&retraction))
            && !sent.delivered_to.contains(&receiver)
        {
            sent.delivered_to.push(receiver);
        }
    }

    fn possible_senders(&self, retraction: RetractionHandle) -> RangeInclusive<FederateHandle> {
        let (first, last) = if self.is_restored { (0, u64::MAX) } else { (retraction.0 >> 32, retraction.0 >> 32) };
        FederateHandle(first)..=FederateHandle(last)
    }

    /// Whether a message can be retracted, now or after the sender's next grant.
    pub fn may_yet_retract(&self, retraction: RetractionHandle) -> bool {
        self.members
            .range(self.possible_senders(retraction))
            .any(|(_, it)| it.sent.get(&retraction).is_some_and(|sent| sent.time > it.ahead_of(it.time)))
    }

    pub fn retract(&mut self, sender: FederateHandle, retraction: RetractionHandle) -> Result<()> {
        let is_its = retraction.0 >> 32 == sender.0 && u64::from(retraction.0 as u32) <= self.stamped;
        let member = self.change(sender);
        member.check_regulating()?;
        // After a restore its messages can bear the handle that it had at the save.
        let is_its = is_its || member.sent.contains_key(&retraction);
        require!(is_its, InvalidMessageRetractionHandle, "the federate was not given this handle");
        let settled = member.ahead_of(member.target());
        let is_ahead = member.sent.get(&retraction).is_some_and(|sent| sent.time > settled);
        let Some(sent) = is_ahead.then(|| member.sent.remove(&retraction)).flatten() else {
            return Err(exception!(
                MessageCanNoLongerBeRetracted,
                "it is not beyond the federate's time plus lookahead, or has been retracted"
            ));
        };
        self.change_all();
        self.members.values_mut().for_each(|member| member.withdraw(sent.time, retraction));
        self.events.extend(sent.delivered_to.into_iter().map(|to| (to, Event::Retracted(retraction))));
        Ok(())
    }

    /// Makes an [event](Self::next_event) of every message and grant that is safe.
    pub fn settle(&mut self) {
        while std::mem::take(&mut self.is_unsettled) {
            // The agenda does not know who waits for a save.
            if self.save_time.is_some() {
                self.members.iter().for_each(|(&federate, member)| self.agenda.open(federate, member));
            }
            let horizon = self.horizon();
            for federate in self.agenda.due(&horizon) {
                let member = self.members.get_mut(&federate).expect("the agenda has only members");
                self.agenda.open(federate, member);
                let mut tell = |event| self.events.push_back((federate, event));
                if member.proceed(horizon.galt(federate), self.save_time, &mut tell) {
                    // It stays open, since a grant may be followed by more.
                    self.is_unsettled = true;
                    self.stirred.insert(federate);
                } else {
                    self.agenda.file(federate, member);
                }
            }
        }
    }

    pub fn next_event(&mut self) -> Option<(FederateHandle, Event<M>)> {
        self.events.pop_front()
    }
}
