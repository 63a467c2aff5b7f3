//! Play, pause, speed and position.

use std::time::Duration;

use simfed_federation::time::Time;

use super::Recording;

const SLOWEST: f64 = 0.125;
const FASTEST: f64 = 128.0;

/// A place in a recording, and how it moves.
#[derive(Debug)]
pub struct Player {
    pub recording: Recording,
    position: Duration,
    speed: f64,
    is_playing: bool,
}

impl Player {
    /// It plays from the start, or stands at the position given.
    pub fn new(recording: Recording, at: Option<Duration>) -> Self {
        Self { position: at.unwrap_or_default().min(recording.length), recording, speed: 1.0, is_playing: at.is_none() }
    }

    pub fn now(&self) -> Time {
        Time::ZERO + self.position
    }

    pub fn position(&self) -> Duration {
        self.position
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    /// Lets real time pass. It stops at the end.
    pub fn advance(&mut self, seconds: f64) {
        if self.is_playing {
            self.go_to(self.position.as_secs_f64() + seconds * self.speed);
            self.is_playing = self.position < self.recording.length;
        }
    }

    /// Plays or pauses. Playing at the end starts again.
    pub fn toggle(&mut self) {
        self.is_playing = !self.is_playing;
        if self.is_playing && self.position == self.recording.length {
            self.position = Duration::ZERO;
        }
    }

    pub fn go_to(&mut self, seconds: f64) {
        let length = self.recording.length;
        self.position = Duration::try_from_secs_f64(seconds.max(0.0)).map_or(length, |goal| goal.min(length));
    }

    pub fn skip(&mut self, seconds: f64) {
        self.go_to(self.position.as_secs_f64() + seconds);
    }

    /// Pauses, and moves a little either way.
    pub fn step(&mut self, seconds: f64) {
        self.is_playing = false;
        self.skip(seconds);
    }

    pub fn scale_speed(&mut self, factor: f64) {
        self.speed = (self.speed * factor).clamp(SLOWEST, FASTEST);
    }

    /// Pauses at the next mark, or at the one before.
    pub fn go_to_mark(&mut self, forwards: bool) {
        let (now, mut times) = (self.now(), self.recording.marks.iter().map(|mark| mark.time));
        if let Some(time) = if forwards { times.find(|&it| it > now) } else { times.rfind(|&it| it < now) } {
            (self.position, self.is_playing) = (time.since(Time::ZERO), false);
        }
    }
}
