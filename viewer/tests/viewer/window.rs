//! The real window, under Xvfb, with xdotool as the user. The title says what the viewer made of each action.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::rig::*;

struct Desktop {
    _server: Running,
    display: String,
}

impl Desktop {
    fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "800x500x24", "-nolisten", "tcp"]).stdout(Stdio::piped());
        let (mut server, mut number) = (Running(command.spawn().expect("Xvfb is installed")), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { _server: server, display: format!(":{}", number.trim()) }
    }

    fn xdotool(&self, arguments: &str) -> String {
        let output = Command::new("xdotool").env("DISPLAY", &self.display).args(arguments.split(' ')).output();
        String::from_utf8(output.expect("xdotool is installed").stdout).unwrap().trim().into()
    }

    fn expect(&self, title: &str) {
        let wanted = format!("test.pcap - {title} - simfed-view");
        eventually(&wanted, || (self.xdotool("search --name simfed-view getwindowname") == wanted).then_some(()));
    }

    /// Does something, and waits for the title that follows.
    fn act(&self, action: &str, title: &str) {
        self.xdotool(action);
        self.expect(title);
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver"]
fn the_window_obeys_the_mouse_and_the_keys() {
    let capture = Capture::of(&standing(&[
        state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0),
        state(2, TANK, 2, pose(0.0, -200.0, 0.0), 0.0),
        state(3, JET, 3, pose(150.0, 0.0, 0.0), 0.0),
    ]));
    let desktop = Desktop::start();
    let mut command = program();
    command.env("DISPLAY", &desktop.display).env("WINIT_X11_SCALE_FACTOR", "1").arg(capture.path());
    command.args(
        "--size 800x500 --at 5s --camera top-down --look-at 36.8,-121.5 --distance 1000 --hide panels".split(' '),
    );
    let mut viewer = Running(command.spawn().unwrap());
    desktop.expect("Top-down - paused at 0:05.0");
    desktop.xdotool("search --name simfed-view windowfocus");

    let west = 400.0 - 200.0 * pixels_per_metre(500.0, 1000.0);
    desktop.act(&format!("mousemove {west:.0} 250 click 1"), "Top-down - UNIT2 - paused at 0:05.0");
    // A drag brings the first tank from the middle to where it is then clicked, and a zoom keeps it there.
    desktop.act("mousemove 600 400 mousedown 1 mousemove 700 450 mouseup 1 key Escape", "Top-down - paused at 0:05.0");
    desktop.act("mousemove 500 300 click 4 key period", "Top-down - paused at 0:05.1");
    desktop.act("click 1", "Top-down - UNIT1 - paused at 0:05.1");
    desktop.act("key 2 Right", "Follow - UNIT1 - paused at 0:15.1");
    desktop.act("key 3 Left comma", "Cockpit - UNIT1 - paused at 0:05.0");
    desktop.act("key p comma", "Cockpit - UNIT1 - paused at 0:04.9");
    desktop.act("key 1 period", "Orbit - UNIT1 - paused at 0:05.0");
    // Typing in the search works no shortcut.
    desktop.xdotool("key slash");
    desktop.xdotool("type f-16");
    desktop.act("key Return", "Orbit - UNIT3 - paused at 0:05.0");
    // The timeline's far end, and then its button to step back.
    desktop.act("mousemove 788 480 click 1", "Orbit - UNIT3 - paused at 1:00.0");
    desktop.act("mousemove 24 474 click 1", "Orbit - UNIT3 - paused at 0:59.9");
    desktop.act("key Home space", "Orbit - UNIT3");
    desktop.xdotool("key shift+q");
    assert!(eventually("the viewer to end", || viewer.0.try_wait().unwrap()).success());
}
