// What the gateway sends, as far as the console reads it. docs/api.md and docs/websocket.md describe the fields.

interface Entity {
  dis_id: string; marking: string; type: string; type_name: string; force: number; damage: number;
  latitude: number; longitude: number; height: number; heading: number; pitch: number; roll: number;
  velocity: [number, number, number];
}

interface WorldObject {
  id: string; class: string; name?: string | null; exercise: number; persistent?: boolean; sets?: string[];
  parent?: string; owner: string; owners?: Record<string, string>; stale?: boolean; entity?: Entity;
  attributes?: Record<string, unknown>;
}

type FeedMessage =
  | { event: "welcome" | "synced" }
  | { event: "objects"; objects: WorldObject[] }
  | { event: "removed"; id: string }
  | { event: "interaction"; class: string; location?: number[]; parameters: Record<string, unknown> }
  | { event: "reply"; error?: string };

interface Traffic { pdus: number; bytes: number }

interface Bridge {
  name: string; listen: string | null; send: string[]; accept: string | null; forward: string | null;
  standby: boolean; senders: number; received: Traffic; sent: Traffic; dropped: Record<string, number>; lost: number;
}

interface BridgeList { world: string; time: string; bridges: Bridge[] }

interface Sender {
  bridge: string; address: string; exercise: number; version: number; pdus: number; bytes: number; malformed: number;
  relays: boolean; last_heard: string;
}

interface FederateList {
  node: string; name: string | null; ready: boolean;
  members: { id: string; name: string; standby: boolean }[];
  federates: {
    node: string; name: string; round_trip: number | null; age: number; datagrams_received: number; datagrams_lost: number;
  }[];
}

interface Finding {
  rule: string; severity: string; bridge: string; sender: string; count: number; last_at: string; message: string;
}

interface Why {
  entity: string;
  matches: {
    id: string | null; dis_id: string | null; exercise: number | null; marking: string | null; in_world: boolean;
    bridges: { bridge: string; fate: string; message: string; setting: string | null }[];
  }[];
}

interface Codelet {
  id: string; name: string; host: string | null; runs_on: string; status: string; reason: string; log: string[];
}

interface SiteList {
  site: string; active: boolean;
  links: {
    site: string; state: string; thinned: boolean; round_trip: number | null; clock_offset: number | null;
    objects_sent: number; objects_received: number; bytes_sent: number; bytes_received: number; saving: number | null;
    queue_bytes: number;
  }[];
}

interface ClassDetails { name: string; attributes: { name: string; type: string; default: unknown }[] }
