//! Reading the manual.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    /// The path is absolute, or from the top of the checkout.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = checkout().join(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn all() -> Vec<Self> {
        let files = [".", "docs", "docs/guide"].into_iter().flat_map(|it| checkout().join(it).read_dir().unwrap());
        files
            .map(|file| file.unwrap().path())
            .filter(|it| it.extension() == Some("md".as_ref()))
            .map(Self::read)
            .collect()
    }

    pub fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    /// The text of each fenced block in a language.
    pub fn blocks(&self, language: &str) -> Vec<String> {
        let (mut events, mut blocks) = (self.events(), Vec::new());
        while let Some(event) = events.next() {
            if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) if &*name == language) {
                let text = |event| if let Event::Text(text) = event { Some(text.into_string()) } else { None };
                blocks.push(events.by_ref().map_while(text).collect());
            }
        }
        blocks
    }
}

/// Puts each item of each page to a check, and fails with all that is wrong, or if there are suspiciously few items.
#[track_caller]
pub fn check_each(
    at_least: usize,
    items: impl Fn(&Page) -> Vec<String>,
    check: impl Fn(&Page, &str) -> Result<(), String>,
) {
    let (mut count, mut faults) = (0, Vec::new());
    for page in Page::all() {
        for item in items(&page) {
            count += 1;
            faults.extend(check(&page, &item).err().map(|fault| format!("{}: {item}: {fault}", page.path.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(count >= at_least, "only {count} were found");
}
