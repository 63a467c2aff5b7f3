//! `simfed subtree`: saves a part of a running gateway's world to a file, and loads one into it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;
use simfed_federation::store::subtree::{LONGEST_FILE, Subtree};
use simfed_federation::text;
use simfed_federation::text::printable;
use ureq::http::{Method, Request};

use crate::key;
use crate::output;

/// Long enough to fetch resources from another site.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The gateway's HTTP address
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080", global = true)]
    gateway: String,
    /// A file with the gateway's token
    #[arg(long, value_name = "FILE", global = true)]
    token_file: Option<PathBuf>,
    /// An environment variable with the gateway's token
    #[arg(long, value_name = "NAME", global = true, conflicts_with = "token_file")]
    token_env: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Write an object and all below it as JSON, with the classes and resources that they need
    #[command(after_help = super::examples::SUBTREE_SAVE)]
    Save {
        /// The root's id or name
        object: String,
        /// The file to write [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Overwrite the file if it exists
        #[arg(long, requires = "output")]
        force: bool,
    },
    /// Make new objects from such a file, and print the root's id
    #[command(after_help = super::examples::SUBTREE_LOAD)]
    Load {
        /// The file, or - for standard input
        file: PathBuf,
        /// The id or name of the object to load it under
        #[arg(long, value_name = "OBJECT")]
        parent: Option<String>,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Messages show the address.
    ensure!(
        !args.gateway.contains(['@', '?', '#']),
        "--gateway takes no credentials; give --token-file or --token-env"
    );
    match &args.action {
        Action::Save { object, output, force } => save(&args, object, output.as_deref(), *force)?,
        Action::Load { file, parent } => load(&args, file, parent.as_deref())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn save(args: &Args, object: &str, to: Option<&Path>, force: bool) -> anyhow::Result<()> {
    to.map(|path| output::check_free(path, force)).transpose()?;
    let file = args.call(Method::GET, &format!("/api/objects/{}/subtree", escaped(object)), Vec::new())?;
    let objects = Subtree::parse(&file).with_context(|| format!("the answer of {}", args.gateway))?.object_count();
    let Some(path) = to else { return Ok(io::stdout().write_all(&file)?) };
    output::write_whole(path, &file, force)?;
    tracing::info!("saved {objects} objects to {}", path.display());
    Ok(())
}

fn load(args: &Args, path: &Path, parent: Option<&str>) -> anyhow::Result<()> {
    let file = match path == Path::new("-") {
        true => text::read_at_most(io::stdin(), LONGEST_FILE),
        false => text::read_bytes(path, LONGEST_FILE),
    };
    let file = file.with_context(|| format!("cannot read {}", path.display()))?;
    Subtree::parse(&file).map_err(|error| anyhow!("{}: {}", path.display(), printable(&error.to_string())))?;

    let query = parent.map(|parent| format!("?parent={}", escaped(parent))).unwrap_or_default();
    let answer: Value = serde_json::from_slice(&args.call(Method::POST, &format!("/api/subtrees{query}"), file)?)
        .with_context(|| format!("the answer of {}", args.gateway))?;
    tracing::info!("loaded {} objects", answer["objects"]);
    Ok(writeln!(io::stdout(), "{}", printable(answer["id"].as_str().unwrap_or_default()))?)
}

impl Args {
    /// Makes a request, and returns the body of its answer or the gateway's reason for refusing.
    fn call(&self, method: Method, path: &str, body: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let gateway = self.gateway.trim_end_matches('/');
        let address = gateway.strip_prefix("http://").unwrap_or(gateway);
        ensure!(!address.contains("://"), "--gateway must be an http:// address");
        let mut request = Request::builder().method(method).uri(format!("http://{address}{path}"));
        if let Some(token) = self.token()? {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let request = request.body(body).map_err(|_| anyhow!("--gateway must be such as http://127.0.0.1:8080"))?;
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let answer = config.timeout_global(Some(PATIENCE)).build().new_agent().run(request).and_then(|mut answer| {
            let body = answer.body_mut().with_config().limit(LONGEST_FILE as u64 + 1).read_to_vec()?;
            Ok((answer.status().as_u16(), body))
        });
        let (status, body) = answer.map_err(|error| anyhow!("cannot reach a gateway at http://{address}: {error}"))?;
        if (200..300).contains(&status) {
            return Ok(body);
        }
        let advice = if status == 401 { "; give --token-file or --token-env" } else { "" };
        match serde_json::from_slice::<Value>(&body).unwrap_or_default()["error"].as_str() {
            Some(cause) => bail!("{}{advice}", printable(cause)),
            None => bail!("http://{address} answered {status}, and may be no simfed gateway"),
        }
    }

    fn token(&self) -> anyhow::Result<Option<String>> {
        let secret = key::read_secret(self.token_file.clone(), self.token_env.clone(), ["--token-file", "--token-env"]);
        let Some(secret) = secret.map_err(anyhow::Error::msg)? else { return Ok(None) };
        let token = secret.trim();
        ensure!(!token.is_empty() && !token.contains(char::is_control), "the token must be one line of text");
        Ok(Some(token.into()))
    }
}

fn escaped(text: &str) -> String {
    let escape = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") };
    text.bytes().map(escape).collect()
}
