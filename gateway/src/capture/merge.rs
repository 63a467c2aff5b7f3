//! The simulation traffic of one or more captures, in order of time.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::ops::Range;
use std::time::Duration;

use simfed_captures::{Classifier, Datagram, Protocol, Span, Timeline};
use simfed_federation::cache::GROUP;
use simfed_federation::time::Time;

use super::Capture;

/// What a command does with the traffic.
pub trait Consumer {
    /// A datagram from before the span, which may tell of entities that a filter asks about later.
    fn skip(&mut self, _protocol: Protocol, _datagram: &Datagram<'_>, _position: Duration) {}

    fn take(&mut self, protocol: Protocol, datagram: &Datagram<'_>, position: Duration) -> io::Result<()>;

    /// Shows the DIS datagrams that are about to come, so that their cache misses can overlap.
    fn prefetch<'a>(&mut self, _datagrams: impl Iterator<Item = &'a [u8]>) {}

    /// Called when a live pipe may be about to block.
    fn pause(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A capture, and copies of its next datagrams.
struct Input<'a> {
    capture: &'a mut Capture,
    classifier: Classifier,
    ahead: VecDeque<(Protocol, Datagram<'static>, Range<usize>)>,
    payloads: Vec<u8>,
    /// What stopped the reading, which is told after the datagrams before it.
    failure: Option<anyhow::Error>,
}

impl Input<'_> {
    /// The time of the next simulation datagram.
    #[inline]
    fn next_time(&mut self, consumer: &mut impl Consumer) -> anyhow::Result<Option<Time>> {
        if self.ahead.is_empty() && self.failure.is_none() {
            self.failure = self.read_ahead(consumer).err();
            let dis = self.ahead.iter().filter(|(protocol, ..)| *protocol == Protocol::Dis);
            consumer.prefetch(dis.map(|(.., payload)| &self.payloads[payload.clone()]));
        }
        match self.ahead.front() {
            Some((_, next, _)) => Ok(Some(next.time)),
            None => self.failure.take().map_or(Ok(None), Err),
        }
    }

    fn read_ahead(&mut self, consumer: &mut impl Consumer) -> anyhow::Result<()> {
        let mut paused = Ok(());
        let mut pause = || paused = std::mem::replace(&mut paused, Ok(())).and_then(|()| consumer.pause());
        let wanted = if self.capture.is_live { 1 } else { GROUP };
        self.payloads.clear();
        while self.ahead.len() < wanted
            && let Some(datagram) = self.capture.next(&mut pause)?
        {
            if let Some(protocol) = self.classifier.classify(&datagram) {
                let start = self.payloads.len();
                self.payloads.extend_from_slice(datagram.payload);
                self.ahead.push_back((protocol, Datagram { payload: &[], ..datagram }, start..self.payloads.len()));
            }
        }
        Ok(paused?)
    }
}

/// Feeds the consumer to the end of the span. Each capture keeps its own order, and the first named wins a tie.
pub fn merge(captures: &mut [Capture], span: Span, consumer: &mut impl Consumer) -> anyhow::Result<()> {
    let new = |capture| {
        let (classifier, ahead, payloads, failure) = Default::default();
        Input { capture, classifier, ahead, payloads, failure }
    };
    let mut inputs: Vec<_> = captures.iter_mut().map(new).collect();
    let mut heads = BinaryHeap::new();
    for (index, input) in inputs.iter_mut().enumerate() {
        heads.extend(input.next_time(consumer)?.map(|time| Reverse((time, index))));
    }
    let mut timeline = Timeline::default();
    while let Some(mut first) = heads.peek_mut() {
        let Reverse((time, index)) = *first;
        let (input, position) = (&mut inputs[index], timeline.advance(time));
        let Some((protocol, head, payload)) = input.ahead.pop_front().filter(|_| !span.has_ended(position)) else {
            break;
        };
        let datagram = Datagram { payload: &input.payloads[payload], ..head };
        if position < span.start {
            consumer.skip(protocol, &datagram, position);
        } else {
            consumer.take(protocol, &datagram, position)?;
        }
        match input.next_time(consumer)? {
            Some(time) => *first = Reverse((time, index)),
            None => _ = PeekMut::pop(first),
        }
    }
    Ok(())
}
