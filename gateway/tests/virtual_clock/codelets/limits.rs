//! Scripts that spin, hog memory, or reach for what is not theirs.

use super::*;

const COUNTER: &str = "every(0.1, function() state.n = (state.n or 0) + 1 end)";

/// Runs each script beside a counter, which must not miss a beat, and returns the scripts' faults.
fn faults<const N: usize>(caps: &str, scripts: [&str; N]) -> [String; N] {
    let mut site = Site::with(caps);
    let counter = site.run(COUNTER);
    let codelets = scripts.map(|script| site.run(script));
    site.wait(30.0 - 0.05 * N as f64);
    assert!(site.log(counter).is_empty() && site.state(0, counter)["n"].as_u64() >= Some(289));
    assert_eq!(site.hub(0).codelets.totals().faults, N as u64);
    codelets.map(|codelet| site.fault(codelet))
}

#[test]
fn an_endless_loop_is_stopped_at_its_line_wherever_it_hides() {
    let scripts = [
        "\nwhile true do end",
        "after(1, function()\nrepeat until false end)",
        "while true do pcall(function()\nwhile true do end end) end",
        "return xpcall(function()\nwhile true do end end, function() while true do end end)",
        "xpcall(error, function()\nwhile true do end end)",
        "local function f() pcall(function()\nwhile true do end end) pcall(f) pcall(f) end f()",
        "local t = setmetatable({}, { __index = function()\nwhile true do end end }) return t.x",
        "tostring(setmetatable({}, { __tostring = function()\nwhile true do end end }))",
        "table.sort({ 3, 2, 1 }, function()\nwhile true do end end)",
        "string.gsub('a', 'a', function()\nwhile true do end end)",
        "local s = string.rep('a', 200)\nstring.find(s, '.*.*.*.*.*.*.*.*b')",
        "\nwhile true do world.find() end",
        "local t = table.create(2e5, host)\ntable.foreach(t, print)",
    ];
    for (script, fault) in scripts.iter().zip(faults("time = '20ms'", scripts)) {
        assert_eq!(fault, "line 2: it used more than its 20ms of processor time in a second", "{script}");
    }
}

#[test]
fn many_short_calls_share_one_budget() {
    let busy = "for _ = 1, 1000 do every(0.01, function() for _ = 1, 2000 do end end) end";
    let [fault] = faults("time = '20ms'", [busy]);
    assert_eq!(fault, "line 1: it used more than its 20ms of processor time in a second");
}

#[test]
fn what_cannot_be_interrupted_is_refused_or_brief() {
    let [find, split] = faults(
        "",
        [
            "local s = string.rep('a', 1e6)\ns:find(string.rep('a', 5e5) .. 'b', 1, true)",
            "table.move({}, 1, 2^31 - 2, 2) string.rep('', 2^31 - 1)\nstring.rep('a', 1e6):split(string.rep('a', 5e5))",
        ],
    );
    assert_eq!(find, "line 2: string.find would take too long on texts of 1000000 and 500001 bytes");
    assert_eq!(split, "line 2: string.split would take too long on texts of 1000000 and 500000 bytes");
}

#[test]
fn sorting_works_but_not_on_endless_text() {
    let [long, mixed] =
        faults("", ["local t = table.create(1e5, string.rep('a', 1e6))\ntable.sort(t)", "\ntable.sort({ 1, 'a' })"]);
    assert_eq!(long, "line 2: table.sort would take too long on texts of 100000000000 bytes in all");
    assert!(mixed.starts_with("line 2: attempt to compare"), "{mixed}");

    let mut site = Site::new();
    let sorter = site.run(
        "local t = { 'b', 'c', 'a' } table.sort(t) print(t) table.sort(t, function(a, b) return a > b end) print(t)",
    );
    assert_eq!(site.log(sorter), [r#"["a","b","c"]"#, r#"["c","b","a"]"#]);
}

#[test]
fn a_caught_error_is_text_that_counts_as_the_codelets_memory() {
    let script = "print(pcall(host.is, host, 'Aircarft'))
        print(xpcall(host.is, type, host, 'Aircarft'))
        print(#select(2, pcall(host.is, host, string.rep('a', 3e5))))
        print(pcall(error, { code = 7 }))
        print(pcall(math.modf, 2.5))";
    let mut site = Site::with("time = '1s'");
    let codelet = site.run(script);
    let misspelt = r#"false no class is named "Aircarft"; did you mean "Aircraft"?"#;
    assert_eq!(site.log(codelet), [misspelt, "false string", "1027", r#"false {"code":7}"#, "true 2 0.5"]);
}

#[test]
fn a_memory_hog_is_stopped_at_its_line_however_it_grows() {
    let scripts = [
        "local t = {}\nwhile true do table.insert(t, { 1, 2, 3 }) end",
        "local s = 'x'\nwhile true do s ..= s end",
        "\nlocal s = string.rep('x', 1e9)",
        "\nlocal b = buffer.create(1e9)",
        "local t = {}\nwhile true do pcall(function() table.insert(t, string.rep('x', 1e4) .. #t) end) end",
        "local t = {} every(0.1, function()\ntable.insert(t, buffer.create(1e4)) end)",
        "local function f()\nreturn 1 + f() end f()",
    ];
    for (script, fault) in scripts.iter().zip(faults("memory = '500kB'\ntime = '1s'", scripts)) {
        assert_eq!(fault, "line 2: it needs more than its 500000 bytes of memory", "{script}");
    }
}

#[test]
fn of_codelets_that_share_a_script_only_the_hog_is_stopped() {
    let script = "local kept = {}
        every(0.1, function()
            local garbage = buffer.create(50e3)
            if #kept < args.keep then table.insert(kept, buffer.create(10e3)) end
        end)";
    let mut site = Site::with("memory = '500kB'");
    let host = site.create(0, class::NODE, None);
    let codelets = [30, 30, 1000, 30, 30]
        .map(|keep| site.attach(0, host, script, RunsOn::Owner, serde_json::json!({"keep": keep})));
    site.wait(15.0);
    let standings = codelets.map(|codelet| site.status(0, codelet).standing == Standing::Running);
    assert_eq!(standings, [true, true, false, true, true]);
    assert!(site.fault(codelets[2]).ends_with("it needs more than its 500000 bytes of memory"));
}

#[test]
fn all_codelets_together_have_a_cap_too() {
    let mut site = Site::with("total_memory = '6MB'");
    let codelets: Vec<_> = (0..5).map(|n| site.run(&format!("kept = buffer.create(2e6) -- {n}"))).collect();
    assert!(site.log(codelets[0]).is_empty());
    assert!(site.fault(codelets[4]).ends_with("together need more than their 6000000 bytes of memory"));
    assert!(site.hub(0).codelets.totals().memory <= 6_000_000);
}

#[test]
fn floods_of_changes_timers_and_lines_are_bounded() {
    let [changes, timers, state] = faults(
        "memory = '1MB'\ntime = '1s'",
        [
            "local text = string.rep('x', 1e4) while true do send('noise', text) end",
            "while true do after(1e6, print) end",
            "local t = {} for _ = 1, 25 do t = { t, t } end state.tree = t",
        ],
    );
    assert_eq!(changes, "line 1: its changes in one round take more than its 1000000 bytes of memory");
    assert_eq!(timers, "line 1: a codelet can have at most 4096 timers");
    assert_eq!(state, "its state cannot be saved: it is more than 262144 bytes");

    let mut site = Site::new();
    let chatty = site.run("for n = 1, 100 do print(string.rep('x', n * 100)) end");
    assert_eq!(site.log(chatty).iter().map(String::len).max(), Some(1027));
    assert_eq!(site.hub(0).codelets.totals().dropped_lines, 80);
}

#[test]
fn a_script_reaches_no_files_no_code_and_no_other_codelet() {
    let script = r#"
        if args.meddles then
            secret = 1
            for _, meddle in {
                function() string.len = nil end,
                function() math.pi = 3 end,
                function() world.get = print end,
                function() getmetatable("").__index = {} end,
                function() getmetatable(host).__index = print end,
                function() setmetatable(geo, {}) end,
                function() rawset(table, "insert", print) end,
                function() table.clear(world) end,
            } do assert(not pcall(meddle)) end
            math = false
        end
        after(1, function()
            print(secret, math and math.floor(math.pi), io, os, debug, require, loadstring, getfenv, setfenv, _G)
        end)"#;
    let mut site = Site::new();
    let host = site.create(0, class::NODE, None);
    let [meddler, victim] =
        [true, false].map(|it| site.attach(0, host, script, RunsOn::Owner, serde_json::json!({"meddles": it})));
    site.wait(1.1);
    assert_eq!(site.log(meddler), ["1 false nil nil nil nil nil nil nil nil"]);
    assert_eq!(site.log(victim), ["nil 3 nil nil nil nil nil nil nil nil"]);
}

#[test]
fn what_is_not_a_script_is_refused() {
    let (nested, long) = ("(".repeat(100_000), " ".repeat(300_000));
    let [bytecode, nested, long] = faults("", ["\u{6}\u{3}\0\0", &nested, &long]);
    assert!(bytecode.starts_with("line 1 is not UTF-8 text"), "{bytecode}");
    assert!(nested.starts_with("line 1: Exceeded allowed recursion depth"), "{nested}");
    assert_eq!(long, "a script can be at most 262144 bytes");
}
