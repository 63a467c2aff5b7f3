//! Listening to several addresses at once, for the commands that only watch a network.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::Poll;
use std::time::Duration;

use simfed_captures::Datagram;
use simfed_federation::net::{Inbox, InterfaceWatch, Listener};
use simfed_federation::time::{Clock, Time};

use crate::interrupt::Interrupt;

/// Enough receives to empty a full socket buffer at the end, and a limit if traffic keeps coming.
const LAST_RECEIVES: usize = 1024;

/// Hands each datagram to a `take`, with the index of the listener that heard it.
pub struct Listeners {
    listeners: Vec<Listener>,
    inbox: Inbox,
    watch: InterfaceWatch,
    pub clock: Clock,
}

impl Listeners {
    pub fn new(listeners: Vec<Listener>) -> Self {
        Self { listeners, inbox: Inbox::new(), watch: InterfaceWatch::default(), clock: Clock::start() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Listener> {
        self.listeners.iter()
    }

    /// Takes what arrives until `end` or the interrupt.
    pub async fn receive_until(
        &mut self,
        end: Time,
        interrupt: &Interrupt,
        take: impl FnMut(usize, &Datagram<'_>),
    ) -> io::Result<()> {
        if let Some(interfaces) = self.watch.look() {
            // One whose interface is missing hears nothing, and is tried again.
            self.listeners.iter_mut().for_each(|listener| drop(listener.follow(&interfaces)));
        }
        let end = self.clock.instant(end).into();
        tokio::select! {
            biased;
            () = interrupt.raised() => Ok(()),
            () = tokio::time::sleep_until(end) => Ok(()),
            error = self.receive(take) => Err(error),
        }
    }

    /// Takes whatever arrives until a socket fails.
    async fn receive(&mut self, mut take: impl FnMut(usize, &Datagram<'_>)) -> io::Error {
        loop {
            let round = poll_fn(|context| {
                let mut round = Poll::Pending;
                for index in 0..self.listeners.len() {
                    if self.listeners[index].poll_receive(context, &mut self.inbox)?.is_ready() {
                        self.hand_over(index, &mut take);
                        round = Poll::Ready(Ok(()));
                    }
                }
                round
            });
            if let Err(error) = round.await {
                return error;
            }
            // A flood must not keep the timer and the interrupt from being seen.
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Takes what had arrived before the end.
    pub fn drain(&mut self, mut take: impl FnMut(usize, &Datagram<'_>)) -> io::Result<()> {
        for index in 0..self.listeners.len() {
            for _ in 0..LAST_RECEIVES {
                self.listeners[index].receive(&mut self.inbox, Duration::ZERO)?;
                if self.inbox.is_empty() {
                    break;
                }
                self.hand_over(index, &mut take);
            }
        }
        Ok(())
    }

    fn hand_over(&self, index: usize, take: &mut impl FnMut(usize, &Datagram<'_>)) {
        let port = self.listeners[index].local_address().port();
        for received in self.inbox.iter() {
            let time = received.timestamp.unwrap_or_else(|| self.clock.now());
            let destination = SocketAddr::new(received.destination, port);
            take(index, &Datagram { frame: 0, time, source: received.source, destination, payload: received.payload });
        }
    }
}
