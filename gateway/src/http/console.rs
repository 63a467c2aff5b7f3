//! The console's files, which are compiled in.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::routing::get;
use simfed_federation::coastlines;

/// Only the gateway's own files may load or run, and no text can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

/// A path, a media type and the bytes.
type File = (&'static str, &'static str, &'static [u8]);

macro_rules! files {
    ($($media:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/console/", $name), $media, include_bytes!(concat!("../../console/", $name))),)*)*]
    };
}

const PAGE: File = ("/", "text/html; charset=utf-8", include_bytes!("../../console/index.html"));
const LAND: File = ("/console/land.bin", "application/octet-stream", coastlines::BYTES);
const PARTS: &[File] = files! {
    "text/css; charset=utf-8": "console.css";
    "image/svg+xml": "icon.svg";
    "text/javascript; charset=utf-8":
        "api.js" "bridges.js" "browser.js" "camera.js" "dialog.js" "dom.js" "editing.js" "empty.js" "format.js"
        "inspector.js" "land.js" "main.js" "map.js" "overlay.js" "panels.js" "status.js" "symbols.js" "world.js";
};

fn files() -> impl Iterator<Item = &'static File> {
    [&PAGE, &LAND].into_iter().chain(PARTS)
}

/// Whether a path is one of the console's files. They say nothing of the world, and must load to ask for the token.
pub(super) fn has(path: &str) -> bool {
    files().any(|file| file.0 == path)
}

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    files().fold(Router::new(), |router, &(path, media, bytes)| {
        let headers = [
            (CONTENT_TYPE, media),
            (CONTENT_SECURITY_POLICY, POLICY),
            (REFERRER_POLICY, "no-referrer"),
            // The next gateway on this address may be another version.
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, bytes)))
    })
}
