//! Updates from one publisher to its subscribers, each a process that uses the public API. The publisher has one core,
//! and the subscribers share another.

pub mod nodes;
pub mod zenoh;

use simfed_tests::{Running, free_port};

use self::nodes::Report;
use crate::machine::{self, sized};
use crate::relay::lossless;
use crate::table::{self, Target, number};

const UPDATES: usize = sized(1_000_000);
const ROUNDS: usize = sized(3);
const TARGET: Target = Target::AtLeast(5.0);

struct Trial {
    a_second: f64,
    /// Updates that a subscriber did not apply, whether dropped or merged with a newer one.
    lost: f64,
    repairs: f64,
    /// Microseconds for each update, in the publisher and in a subscriber.
    cpu: [f64; 2],
}

pub fn run() {
    let plain_loop = heading("Native updates");
    row("10,000 entities", plain_loop, TARGET, || ours(1, 10_000, "plain"));
    row("100,000 entities", plain_loop, TARGET, || ours(1, sized(100_000), "plain"));
    row("10,000 entities in a random order", plain_loop, TARGET, || ours(1, 10_000, "shuffled"));
    row("10,000 entities, authenticated", plain_loop, TARGET, || ours(1, 10_000, "key"));
    row("10,000 entities over a pool of 254 groups", plain_loop, TARGET, || ours(1, 10_000, "pool"));
    table::end();
}

pub fn run_beside_zenoh() {
    let plain_loop = heading("Native updates of 10,000 entities, beside plain Zenoh");
    for subscribers in [1, 4] {
        row(&format!("simfed, subscribers: {subscribers}"), plain_loop, Target::None, || {
            ours(subscribers, 10_000, "plain")
        });
        row(&format!("Zenoh, subscribers: {subscribers}"), plain_loop, Target::None, || zenohs(subscribers));
    }
    table::end();
}

/// Gives the plain loop's rate.
fn heading(title: &str) -> f64 {
    let plain_loop = lossless::of_plain_loop();
    let title = format!("{title}; the plain loop is lossless to {} thousand a second", number(plain_loop / 1e3));
    let columns = [
        "Median of three",
        "Million a second",
        "Times plain loop",
        "Lost in all",
        "Publisher's CPU µs",
        "A subscriber's CPU µs",
    ];
    table::heading(&title, &columns);
    plain_loop
}

fn row(label: &str, plain_loop: f64, target: Target, trial: impl Fn() -> Trial) {
    let trials: Vec<_> = (0..ROUNDS).map(|_| trial()).collect();
    let figures = |of: fn(&Trial) -> f64| trials.iter().map(of).collect::<Vec<_>>();
    let median = |of| table::quantile(&figures(of), 0.5);
    // A repair counts as an update, and so could hide a loss.
    let lost = match [figures(|it| it.lost), figures(|it| it.repairs)].map(|it| it.iter().sum::<f64>()) {
        [0.0, 0.0] => "0".into(),
        [lost, repairs] => format!("**{lost} updates**, {repairs} repairs"),
    };
    let rate = median(|it| it.a_second);
    let [publisher, subscriber] = [median(|it| it.cpu[0]), median(|it| it.cpu[1])].map(number);
    table::row(label, &[number(rate / 1e6), target.judge(rate / plain_loop), lost, publisher, subscriber]);
}

fn ours(subscribers: usize, entities: usize, variant: &str) -> Trial {
    let (group, entities) = (simfed_tests::group().to_string(), entities.to_string());
    let subscribers = (0..subscribers).map(|_| start("native node", &["subscriber", &group, variant, &entities]));
    let subscribers = subscribers.collect();
    conclude(start("native node", &["publisher", &group, variant, &entities]), subscribers)
}

fn zenohs(subscribers: usize) -> Trial {
    let ports: Vec<_> = (0..subscribers).map(|_| free_port().to_string()).collect();
    let mut subscribers: Vec<_> = ports.iter().map(|port| start("zenoh node", &["subscriber", port])).collect();
    subscribers.iter_mut().for_each(|subscriber| _ = subscriber.line_with("joined"));
    conclude(start("zenoh node", &["publisher", &ports.join(",")]), subscribers)
}

fn start(role: &str, arguments: &[&str]) -> Running {
    let core = usize::from(arguments[0] == "subscriber");
    machine::on_core(core, || Running::start(crate::in_role(role).args(arguments).arg(UPDATES.to_string())))
}

/// The rate is that of the slowest subscriber.
fn conclude(mut publisher: Running, mut subscribers: Vec<Running>) -> Trial {
    let (heard, sent): (Vec<_>, _) = (subscribers.iter_mut().map(Report::of).collect(), Report::of(&mut publisher));
    let micros = |report: &Report| report.cpu.as_secs_f64() * 1e6 / sent.updates as f64;
    let slowest = heard.iter().max_by_key(|report| report.time).unwrap();
    Trial {
        a_second: sent.updates as f64 / slowest.time.seconds_since(sent.time),
        lost: heard.iter().map(|report| report.updates.abs_diff(sent.updates) as f64).sum(),
        repairs: sent.repairs as f64,
        cpu: [micros(&sent), micros(slowest)],
    }
}
