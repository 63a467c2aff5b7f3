//! A client of the gateway's `/ws`.

use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::Gateway;
use crate::program::PATIENCE;

#[derive(Debug)]
pub struct JsonFederate {
    pub socket: WebSocket<TcpStream>,
    /// How `owner` names it.
    pub id: Value,
}

impl JsonFederate {
    pub fn join(gateway: &Gateway, name: &str) -> Self {
        let stream = TcpStream::connect(gateway.http).expect("the gateway listens");
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_nodelay(true)).expect("the socket is open");
        let (socket, _) = tungstenite::client(format!("ws://{}/ws?name={name}", gateway.http), stream).expect("/ws");
        let mut joined = Self { socket, id: Value::Null };
        joined.id = joined.next("welcome")["federate"].take();
        joined
    }

    pub fn send(&mut self, command: &Value) {
        self.socket.send(Message::text(command.to_string())).expect("the command is sent");
    }

    /// Sends a command and returns its reply. Other events before that are skipped.
    pub fn ask(&mut self, mut command: Value) -> Value {
        command["ref"] = json!("asked");
        self.send(&command);
        self.next("reply")
    }

    pub fn hear(&mut self) -> Value {
        loop {
            if let Message::Text(text) = self.socket.read().expect("a message comes") {
                return serde_json::from_str(&text).expect("JSON");
            }
        }
    }

    /// The next event of one kind. Others are skipped.
    pub fn next(&mut self, kind: &str) -> Value {
        std::iter::repeat_with(|| self.hear()).find(|message| message["event"] == kind).expect("the search has no end")
    }
}
