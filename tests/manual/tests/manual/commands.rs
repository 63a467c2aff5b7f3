use clap::error::ErrorKind;
use clap::{Command, CommandFactory};

use crate::pages::{Page, check_each};

fn programs() -> [Command; 2] {
    [simfed::commands::Cli::command(), simfed_view::command::Arguments::command()]
}

/// Parses each command of ours in a line of shell, and says how many there were.
fn parse(line: &str) -> Result<usize, String> {
    let (words, mut count) = (shlex::split(line).ok_or("a quote is not closed")?, 0);
    for words in words.split(|word| ["|", "&", "&&", ">"].contains(&word.as_str())) {
        let start = words.iter().position(|word| word != "sudo" && word != "$" && !word.contains('='));
        let words = &words[start.unwrap_or(words.len())..];
        let Some(program) = programs().into_iter().find(|it| words.first().is_some_and(|word| word == it.get_name()))
        else {
            continue;
        };
        match program.try_get_matches_from(words) {
            Err(error) if ![ErrorKind::DisplayHelp, ErrorKind::DisplayVersion].contains(&error.kind()) => {
                return Err(error.to_string());
            }
            _ => count += 1,
        }
    }
    Ok(count)
}

#[test]
fn every_command_in_the_manual_parses() {
    let lines = |page: &Page| {
        let shell = [page.blocks("sh"), page.blocks("console")].concat().concat().replace("\\\n", " ");
        shell.lines().filter(|line| parse(line) != Ok(0) && line.contains("simfed")).map(String::from).collect()
    };
    check_each(50, lines, |_, line| parse(line).map(drop));
    assert!(parse("simfed demo | sudo simfed-view --no-such-option").is_err());
}

fn check_help(command: &Command, name: &str) {
    let examples = command.get_after_help().unwrap_or_else(|| panic!("{name} has no examples")).to_string();
    assert!(examples.contains(&format!("\n  {name} ")), "{name} is not in its examples");
    for line in examples.lines().skip(1).filter(|line| !line.starts_with("  # ")) {
        assert!(parse(line).unwrap_or_else(|error| panic!("{line}: {error}")) > 0, "{line}");
    }
    for argument in command.get_arguments() {
        assert!(argument.get_help().is_some(), "{name} does not explain {}", argument.get_id());
    }
    command.get_subcommands().for_each(|it| check_help(it, &format!("{name} {}", it.get_name())));
}

#[test]
fn every_help_explains_each_option_and_has_examples_that_parse() {
    programs().iter().for_each(|program| check_help(program, program.get_name()));
}
