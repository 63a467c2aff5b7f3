use std::collections::BTreeSet;
use std::path::PathBuf;

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::pages::{Page, check_each, checkout};

fn relative_links(page: &Page) -> Vec<String> {
    let links = page.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    links.filter(|link| !link.contains("://")).collect()
}

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> BTreeSet<String> {
    let (mut anchors, mut heading) = (BTreeSet::new(), String::new());
    for event in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text,
            Event::End(TagEnd::Heading(_)) => {
                let mut plain = heading.to_lowercase().replace(' ', "-");
                plain.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let mut choices = [plain.clone()].into_iter().chain((1..100).map(|number| format!("{plain}-{number}")));
                let free = choices.find(|it| !anchors.contains(it));
                anchors.extend(free);
            }
            _ => {}
        }
    }
    anchors
}

fn follow(page: &Page, link: &str) -> Result<PathBuf, String> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    let target = target.canonicalize().map_err(|error| error.to_string())?;
    if !target.starts_with(checkout()) {
        return Err("it leaves the checkout".into());
    }
    if !anchor.is_empty() && !anchors(&Page::read(&target)).contains(anchor) {
        return Err("there is no such heading".into());
    }
    Ok(target)
}

#[test]
fn every_link_and_anchor_resolves() {
    check_each(200, relative_links, |page, link| follow(page, link).map(drop));
}

#[test]
fn every_page_is_linked_from_another() {
    let mut linked = vec![checkout().join("README.md")];
    for page in Page::all() {
        let targets = relative_links(&page).into_iter().filter(|link| !link.starts_with('#'));
        linked.extend(targets.flat_map(|link| follow(&page, &link)));
    }
    for page in Page::all() {
        assert!(linked.contains(&page.path.canonicalize().unwrap()), "{}", page.path.display());
    }
}
