use std::process::Command;

#[test]
fn bash_completes_options_and_their_values() {
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(simfed-view "$@"); COMP_CWORD=$#
        _simfed__view simfed-view "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [("--scr", "--screenshot\n"), ("--camera c", "cockpit\n"), ("compl", "completions\n")] {
        let mut bash = Command::new("bash");
        let output =
            bash.args(["-c", script, env!("CARGO_BIN_EXE_simfed-view")]).args(typed.split(' ')).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), offered, "{output:?}");
    }
}
